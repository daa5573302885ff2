"""Which headings a table's cells get. A table is written with ";" between its rows and "," between its cells."""

import pytest

from macgraph.documents.headings import Headings

pytestmark = pytest.mark.quick

LONG = "Social security number of the applicant (as on the card)"


def headings_of(table, cell="X"):
    headings, found = Headings(), []
    for row in (line.split(",") for line in table.split(";")):
        found += [own for text, own in zip(row, headings.of_row(row), strict=True) if text.removeprefix("555") == cell]
    return found[-1]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("Report,Staff list,Page 1;name,ssn,password;Ann,1,X", ["password"]),
        ("Password list,,;Name,SSN,City;X,1,Rome", ["Name"]),
        ("Password list,Password list;Name,Password;X,tulip", ["Name"]),
        ("Exported,2026-01-01;By,admin;name,ssn,password;Ann,555X,tulip", ["ssn"]),
        ("Date,2026-01-01;name,ssn,password;Ann,555X,tulip", ["ssn"]),
        ("Staff list;SSN;555X", ["SSN"]),
        ("Overview;Name,SSN,2026-01-01,2026-01-02;Ann,555X,y,n", ["SSN"]),
        (f"Name,{LONG};Ann,555X", [LONG]),
        ("guest,berth;lobby,none;Ann,555X", ["berth"]),
        # A second table
        ("Dept,Revenue,Year;Ops,12,2026;;Name,Phone,Shoe;Ann,555X,9", ["Phone"]),
        ("Dept,Revenue,Year;Ops,12,2026;Name,Phone,Shoe;Ann,555X,9", ["Phone"]),
        ("User,Password;ann,tulip;Dept,City;Ops,X", ["City"]),
        ("Name,Phone;Ann,2125550187;;Sales by region;Region,Revenue;West,555X", ["Revenue"]),
        # Rows of plain words
        ("name,ssn,password;Ann,unknown,tulip;Bo,555X,maple", ["ssn"]),
        ("role,channel,password;customer,email,tulip;staff,phone,X", ["password"]),
        ("name,topic,status;Ann,password,open;Bo,X,open", ["topic"]),
        ("name,topic,status;Ann,password,X", ["status"]),
        ("topic,status;password,X", ["status"]),
        ("id,topic,queue;17,password,X", ["queue"]),
        ("name,password;Ann,tulip;Customers;Bo,X", ["password"]),
        ("name,type,number;Ann,other,12;Bo,other,13;Cy,passport,555X", ["passport", "number"]),
        ("Region,Revenue;West,2125550187;;Rep,Direct line;Ann,555X", ["Direct line"]),
        # Two rows
        ("Phone,,Revenue,;Q1,Q2,Q1,Q2;1,555X,3,4", ["Phone", "Q2"]),
        ("Name,Phone,;,Home,Work;Ann,1,555X", ["Work", "Phone"]),
        ("Name,Password,Password;Name,Old,New;Ann,a,X", ["New", "Password"]),
        ("Password,Contact,;,Email,Phone;X,a,b", ["Password"]),
        ("SSN,SSN;Applicant,Spouse;1,555X", ["Spouse", "SSN"]),
    ],
)
def test_a_cell_has_exactly_its_columns_names(table, expected):
    assert headings_of(table) == expected


@pytest.mark.parametrize(
    ("table", "nearest"),
    [
        ("Name,Ann;SSN,555X", "SSN"),
        ("Password,X", "Password"),
        ("Address,Mill Street;Berth,412;Password,X", "Password"),
        ("Visitor,Ann;Lives at,Mill Street;Password,X", "Password"),
        ("Site,Password;Forge,tulip;Email,maple;Bank,oak;Shop,X", "Password"),
        ("Service,Username,Password;Forge,a,b;Bank,user,password;Shop,X,elm", "Username"),
        ("Password;tulip;home;X", "Password"),
        ("name,ssn,password;Cy,536228741,a;;Ann,unknown,tulip;Bo,555X,maple", "ssn"),
        ("Name,Name,Ann,Ann;Password,Password,X,", "Password"),
        ("Name,Ann;City,Rome;Password,secret;PIN,555X", "PIN"),
        ("Visitor,Ann Roe;Berth,555X", "Berth"),
        ("Name,Ann;SSN,536228741;Contact,Email;Password,X", "Password"),
        ("Contact:,Email;Password:,X", "Password"),
        ("Name,Ann,SSN,555X", "SSN"),
        ("Name,Ann,City,Rome;Colour,blue,Password,X", "Password"),
        ("Name:,Ann,,Password:,X,note", "Password"),
        ("Name,Ann,Bo;SSN,1,555X", "SSN"),
        ("Name,Ann,Bo,Cy;SSN,1,2,3;Password,a,b,X", "Password"),
        ("Field,Person 1,Person 2;Password,a,X", "Password"),
        ("setting,prod,staging;DB_PASSWORD,a,X", "DB_PASSWORD"),
        ("key,value;password,X", "password"),
        ("name,id type,id number;Ann,passport,555X", "passport"),
        ("Name,SSN,City;Ann,1,Rome;Password,X,", "Password"),
        ("Dept,City,Team;Ops,Rome,Red;Hire,SSN,Shoe;Ann,555X,9", "SSN"),
        ("Dept,Cost;Ops,12;;Hire,Password;Ann,X", "Password"),
        ("Date,2026-01-01;name,password;Ann,X", "password"),
        ("Bericht,Mitarbeiter,Seite;Kürzel,Kennwort,Raum;ab,X,c", "Kennwort"),
    ],
)
def test_the_nearest_heading_in_forms_and_doubtful_tables(table, nearest):
    assert headings_of(table)[0] == nearest


@pytest.mark.parametrize(
    ("table", "cell"),
    [
        ("user,password,hint", "hint"),
        ("Password,Hire,Shoe", "Shoe"),
        ("Hire,Badge,Password,Shoe", "Shoe"),
        ("User,Password;ann,tulip;Dept,City", "City"),
        ("Password,tulip;City,Rome;Colour,blue", "Colour"),
        ("Name,Ann;SSN,536228741;Password,tulip;Colour,blue", "Colour"),
        ("Name,Password,Password;Name,Old,New", "New"),
    ],
)
def test_a_label_is_no_value(table, cell):
    assert "password" not in " ".join(headings_of(table, cell)).lower()


@pytest.mark.parametrize(
    ("table", "heading"),
    [
        ("Dept,Cost,Year;Ops,12,2026;Hire,SSN,Shoe;Ann,1,9;Bo,unknown,other;Cy,555X,9", "SSN"),
        ("Account,Password;Email,secret;Bank,X", "Password"),
        ("Dept,Cost,Year;Ops,12,2026;Hire,SSN,Wi-Fi passphrase;Ann,536228741,X", "Wi-Fi passphrase"),
        ("Staff name,Date,Total;Name,SSN,Password;Ann,1,X", "Password"),
    ],
)
def test_a_doubt_loses_no_heading(table, heading):
    assert heading in headings_of(table)
