"""What is known to be a setting in a Word or Excel file. All else is read."""

import re
from functools import cache


def _names(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


# These hold a field's value or other typed text, even when it looks like a keyword or a measure.
_VALUES = _names("v value displayText lastValue stringValue1 stringValue2 startNum endNum startDate endDate")
_VALUES_IN_VAL = _names("filter customFilter listEntry default docVar inputCells")
_WORDS = _names(
    """alt altText altTextSummary anchor caption comment descr description display error errorTitle grandTotalCaption
    href instr location n name prompt promptTitle sheet string title tooltip totalsRowLabel"""
)
_WORDS_IN_VAL = _names("alias attr helpText mailSubject name sheetName statusText tag tblCaption tblDescription")
_DESIGN_PARTS = re.compile(r"(?i)/fontTable\.xml|\[Content_Types")
_DESIGN_ELEMENTS = _names(
    """b basedOn buFont compatSetting cs dateFormat e ea extCalcPr f fileVersion font gd lang latin link lsdException
    mathFont next numFmt numStyleLink pivotTableStyleInfo pStyle rc rFont rFonts rStyle sheet style styleLink sym
    tableStyle tableStyleInfo tableStyles tblStyle themeFontLang x"""
)
_DESIGN_ATTRIBUTES = _names(
    """Id Ignorable ObjectID ObjectType ProgID Requires TargetMode Type adj algorithmName codeName color color2
    connectangles connectlocs coordorigin coordsize fillcolor font hash hashValue inset path points prefixMappings ref
    salt saltValue schemaLocation spans sqref strokecolor style textboxrect type uri workbookHashValue workbookSaltValue
    wrapcoords xpath"""
)
_MEASURE = r"(?>-?[0-9]*+\.?[0-9]*+(?:[eE][-+]?[0-9]+)?[a-z%]{0,2})"
_MACHINE_VALUE = re.compile(
    rf"""{_MEASURE}(?:,{_MEASURE})*|[0-9]?[a-z][a-zA-Z]*+[0-9]{{0,3}}[a-zA-Z]*|[0-9][A-Z][a-zA-Z]+[0-9]?
    |\#?[0-9A-Fa-f]{{2,8}}|\{{[0-9A-Fa-f-]{{36}}\}}|(?:\$?[A-Z]{{1,3}}\$?[0-9]{{1,7}}:?){{1,2}}  # colours, ids, cells
    |[a-z]{{2}}-[A-Z]{{2}}|[0-9-]{{10}}T[0-9:.]+Z?|\#?_x0000_\w+|(?:urn:microsoft|http://schemas\.)\S+|\W+""",
    re.VERBOSE,
)
# Attributes that hold a keyword or a number, beside those that openpyxl knows.
_KNOWN = _names(
    """abstractNumId accent1 accent2 accent3 accent4 accent5 accent6 after afterLines alignment anchorId ascii
    asciiTheme aspectratio baseType before beforeLines bidi bottomFromText chapStyle charSpace cm code colFirst colLast
    connecttype countBy cs cstheme data date dateUtc defUIPriority distance distB distL distR distT dllVersion
    drawAspect dropCap durableId dxaOrig dyaOrig dyDescent eastAsia eastAsiaTheme edGrp edit editId end ext Extension
    extrusionok fill firstLine firstLineChars fldCharType fmt followedHyperlink from grammar gutter h hAnchor hanging
    hangingChars hAnsi hAnsiTheme hint horzAnchor hRule hSpace ht hyperlink ilvl inkAnnotations joinstyle leader
    leftChars leftFromText line linePitch lineRule max min num numId orient outlineLevel paraId paraIdParent percent pos
    r relativeFrom relativeHeight restart rightChars rightFromText rsidDel rsidP rsidR rsidRDefault rsidRPr rsidSect
    rsidTr s script si side space spelling spidmax spt start styleId StyleName t t1 t2 tblpX tblpXSpec tblpY tblpYSpec
    textId themeColor themeFill themeFillShade themeFillTint themeShade themeTint topFromText tplc uiPriority
    uniqueCount val vAnchor vendorID vertAnchor vm vSpace weight width wrap wrapText xAlign yAlign"""
)
_OFFICE = re.compile(r"\{(?:https?://(?:schemas\.(?:openxmlformats|microsoft)|purl|www\.w3)\.|urn:schemas-microsoft)")
_DESIGN_TEXTS = _names("Application AppVersion TextHAlign TextVAlign align language revision sqref tableStyleId")
_WITH_MEASURES = re.compile(r"Drawing|[cC]hartStyle|extended-?[pP]roperties|office:excel")  # namespaces


def holds_value(element: str, attribute: str, value: str) -> bool:
    if attribute == "val":
        return element in _VALUES_IN_VAL and value not in ("0", "1")  # as a check box has
    return (attribute in _VALUES and element not in _DESIGN_ELEMENTS) or (element, attribute) == ("cfRule", "text")


def is_foreign(tag: str, key: str) -> bool:
    """Whether an attribute is some other program's, so that it may hold anything."""
    return not _OFFICE.match(key if "}" in key else tag)


def is_known(tag: str, key: str) -> bool:
    return not is_foreign(tag, key) and ("relationships}" in key or key.rpartition("}")[2] in _list_attributes())


@cache
def _list_attributes() -> frozenset[str]:
    from openpyxl.descriptors.serialisable import Serialisable

    kinds = [Serialisable]
    for kind in kinds:  # which grows
        kinds += kind.__subclasses__()
    described = (name for kind in kinds[1:] for name in (*kind.__attrs__, *dict(kind.__namespaced__)))
    return _KNOWN.union(_VALUES, _WORDS, _DESIGN_ATTRIBUTES, described)


def is_setting(part: str, element: str, key: str, value: str) -> bool:
    attribute = key.rpartition("}")[2]
    if _DESIGN_PARTS.search(part) or element in _DESIGN_ELEMENTS or attribute in _DESIGN_ATTRIBUTES:
        return True
    if "relationships}" in key or (element == "name" and "/styles" in part):
        return True
    is_typed = attribute in _WORDS or (attribute == "val" and element in _WORDS_IN_VAL)
    return not is_typed and bool(_MACHINE_VALUE.fullmatch(value))


def is_setting_text(tag: str, text: str) -> bool:
    is_measure = not text.strip("-0123456789, \t\n") and bool(_WITH_MEASURES.search(tag))
    return is_measure or text.lower() in ("true", "false") or tag.rpartition("}")[2] in _DESIGN_TEXTS
