"""The quick ways for plain cells give what the general ones give."""

from hypothesis import given
from hypothesis import strategies as st

from aggbench.io.numerals import is_number, parse
from aggbench.io.table import tidy, tidy_cells


@given(st.lists(st.text("a1 \t\x1a\x1c\xa0\ufeff\u0301", max_size=3), max_size=2))
def test_cells_are_tidied_as_each_one_is(cells):
    assert tidy_cells(cells) == [tidy(cell) for cell in cells]


@given(st.text("-.1٣x\n", max_size=4))
def test_a_number_is_what_can_be_parsed(word):
    assert is_number(word) == (parse(word) is not None)
