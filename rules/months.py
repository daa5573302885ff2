"""The months' names, in the languages whose dates are recognised."""

_BY_LANGUAGE = {
    "en": "january february march april may june july august september october november december",
    "de": "januar februar märz april mai juni juli august september oktober november dezember",
    "fr": "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "es": "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "it": "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "nl": "januari februari maart april mei juni juli augustus september oktober november december",
    "pt": "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
}
MONTHS = {language: names.split() for language, names in _BY_LANGUAGE.items()}
ENGLISH_MONTHS = frozenset({*MONTHS["en"], *(name[:3] for name in MONTHS["en"]), "sept"})
MONTH_NAMES = ENGLISH_MONTHS.union(*MONTHS.values())
