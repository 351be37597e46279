import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from visuomotor.core.errors import InputError
from visuomotor.recordings.csv_text import escape, unescape, write_csv
from visuomotor.recordings.reading.tables import column, find_column, numbers, read_table

CLEAN = pd.DataFrame({"trial": [1, 2, 3], "go": [0.5, -1.25, 2.0], "side": ["left", "None", "a b"]})
SAVED_AS = {
    "plain": "trial,go,side\n1,0.5,left\n2,-1.25,None\n3,2,a b\n",
    "windows": "\ufefftrial,go,side\r\n1,0.5,left\r\n2,-1.25,None\r\n3,2,a b",
    "old mac": "trial,go,side\r1,0.5,left\r2,-1.25,None\r3,2,a b\r",
    "semicolons": "sep=;\ntrial;go;side\n1;0,5;left\n2;-1,25;None\n3;2;a b\n",
    "quoted commas": '"trial","go","side"\n"1","0,5","left"\n"2","-1,25","None"\n"3","2","a b"\n',
    "tabs": "trial\tgo\tside\n1\t0,5\tleft\n2\t−1,25\tNone\n3\t2\ta b\n",
    "title": "Monkey F,,\nexported, 2020\n\ntrial,go,side\n1,0.5,left\n2,-1.25,None\n3,2,a b\n",
    "empty rows": "\ntrial,go,side,\n1,0.5,left,\n,,,\n\n2,-1.25,None,\n  \n3,2,a b,\n,,,\n",
    "spaces": "trial , go , side\n1 , 0.5 , left \n2 , -1.25 , None\n3 , 2 , a b\n",
    "row names": ",trial,go,side\n0,1,0.5,left\n1,2,-1.25,None\n2,3,2,a b\n",
    "joined files": "trial,go,side\n1,0.5,left\ntrial,go,side\n2,-1.25,None\n3,2,a b\n",
}


def table_of(tmp_path, text, **options):
    path = tmp_path / "table.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(path, **options)


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_as_people_save_it_equals_the_clean_one(tmp_path, form):
    pd.testing.assert_frame_equal(table_of(tmp_path, SAVED_AS[form]).reset_index(drop=True), CLEAN)


def test_a_workbook_with_a_title_and_other_sheets(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Notes": ["good day"]}).to_excel(book, sheet_name="Notes", index=False)
        CLEAN.to_excel(book, sheet_name="Trials", index=False, startrow=2, startcol=1)
        book.sheets["Trials"]["A1"] = "Monkey F"
        CLEAN[:2].to_excel(book, sheet_name="Other", index=False)
    table = read_table(tmp_path / "a.xlsx", sheet="trials")
    assert list(table.index) == [4, 5, 6]
    pd.testing.assert_frame_equal(table.reset_index(drop=True), CLEAN)
    with pytest.raises(InputError, match="several sheets"):
        read_table(tmp_path / "a.xlsx")


def test_an_expected_name_tells_the_header_from_a_title_as_wide(tmp_path):
    assert list(table_of(tmp_path, "Monkey,F\nUnit,Time\n1,2\n", expect=["unit"])) == ["Unit", "Time"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("1,2\n3,4\n", "no header"),
        ("a,a\n1,2\n", "two columns named 'a'"),
        ("a,b\n1,2\n3,4\n5,6,7\n8,9\n1,1\n", "Row 4.*no name"),
        ("a;b\n1;950\n2;1.050\n", "thousands"),
        ("a,b\nß,1\n".encode("latin-1"), "UTF-8"),
    ],
)
def test_a_table_that_cannot_be_read_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        table_of(tmp_path, text)


def test_columns_are_found_in_any_case_and_errors_name_the_row(tmp_path):
    table = table_of(tmp_path, "title\n\nGo Time,b\n1,2\n\nsoon,\n")
    assert find_column(table, "missing", "go_time") == "Go Time"
    np.testing.assert_equal(numbers(table, "B"), [2, np.nan])
    with pytest.raises(InputError, match="Row 6 of table.csv: 'soon' in column 'Go Time'"):
        numbers(table, "go_time")
    with pytest.raises(InputError, match="Did you mean 'Go Time'"):
        column(table, "go tim")


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    frame = pd.DataFrame(
        {"=name": ["=1+1", "@a", "-x", "-3", " +1", "ok"], "value": [-1.5] * 6}, index=[0] * 6
    )
    write_csv(frame, tmp_path / "a.csv")
    cells = pd.read_csv(tmp_path / "a.csv", header=None, dtype=str)
    assert list(cells[0]) == ["'=name", "'=1+1", "'@a", "'-x", "-3", "' +1", "ok"]
    assert set(cells[1][1:]) == {"-1.5"}
    assert list(read_table(tmp_path / "a.csv")["=name"]) == list(frame["=name"])


@given(st.text("'=-+@ \t1a", max_size=5))
def test_escaping_can_be_undone(text):
    assert unescape(escape(text)) == text
    assert not escape(text).startswith(("=", "+", "@", "\t"))


def test_lists_inside_cells_do_not_decide_the_separator(tmp_path):
    (path := tmp_path / "lists.csv").write_text("trial,shown\n" + "1,jam; egg; cup\n2,egg; cup; pot\n" * 5)
    assert read_table(path)["shown"].tolist()[:2] == ["jam; egg; cup", "egg; cup; pot"]
