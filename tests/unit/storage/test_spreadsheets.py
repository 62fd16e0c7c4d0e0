import csv

import numpy as np
import pandas as pd
import pytest

from integrated_reliability.storage.tables import concatenate_tables, read_table, write_table

FORMULAS = ["=1+1", "+a", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1", "\uff1d1"]
NAMES = [*FORMULAS, "'=1", "'", "a\r=1", "a\n=1", '"=1"', "V1-d", "007"]


@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_names_stay_text_in_a_spreadsheet_and_come_back_as_typed(tmp_path, dtype):
    names = pd.Series(NAMES, dtype=dtype)
    write_table(tmp_path / "a.tsv", pd.DataFrame({"region": names, "=own": names, "r_xy": -0.5}))
    with (tmp_path / "a.tsv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.reader(file, delimiter="\t"))
    assert rows[0] == ["region", "'=own", "r_xy", "format_version"]
    assert rows[1 : len(FORMULAS) + 1] == [[f"'{n}", f"'{n}", "-0.5", "2"] for n in FORMULAS]
    table = read_table(tmp_path / "a.tsv")
    assert table["region"].tolist() == table["=own"].tolist() == NAMES
    assert np.all(table["r_xy"] == -0.5)


def test_an_apostrophe_of_version_1_is_part_of_the_name(tmp_path):
    (tmp_path / "old.tsv").write_text("region\tformat_version\n'a\t1\n=1\t1\n")
    write_table(tmp_path / "new.tsv", read_table(tmp_path / "old.tsv"))
    concatenate_tables(tmp_path / "both.tsv", [tmp_path / "old.tsv", tmp_path / "new.tsv"])
    assert read_table(tmp_path / "both.tsv")["region"].tolist() == ["'a", "=1"] * 2
