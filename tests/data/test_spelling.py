"""Labels and groups as people type them."""

import pytest

from argand.data import read
from argand.errors import InputError


def table(labels):
    return "width,label\n" + "".join(f"{k}.5,{label}\n" for k, label in enumerate(labels))


def test_a_word_is_one_class_in_its_commonest_spelling(write):
    clean = read(write(table(["Yes", "no", "Yes", "Yes", "no", "no", "Yes"])))
    typed = read(write(table(["YES", "no", "Yes", "Yes", "No", "no", "yes"])))
    assert typed.y.tolist() == clean.y.tolist()
    assert typed.schema == clean.schema
    assert any("--match-case" in note for note in typed.notes)


@pytest.mark.parametrize("labels", [["a", "A", "b"], ["AaBb", "AABB", "b"], ["CO", "Co", "b"]])
def test_where_case_may_count_the_user_decides(write, labels):
    path = write(table(labels * 2))
    with pytest.raises(InputError, match=r"differ only in letter case.*--no-match-case"):
        read(path)
    assert read(path, match_case=False).schema["classes"] == [min(labels[:2]), "b"]
    apart = read(path, match_case=True)
    assert apart.y.tolist() == read(path, schema=apart.schema).y.tolist() == labels * 2


def test_later_files_take_the_spelling_of_training(write):
    train = write(table(["Cat", "Dog", "M"] * 2), "train.csv")
    test = write(table(["cat", "DOG", "Dog", "M", "bird"]), "test.csv")
    assert read(test, schema=read(train).schema).y.tolist() == ["Cat", "Dog", "Dog", "M", "bird"]
    assert read(test, schema=read(train, match_case=True).schema).y[0] == "cat"
    with pytest.raises(InputError, match="'M', 'm' differ only in letter case"):
        read(write(table(["m", "Cat"])), schema=read(train).schema)


def test_a_group_in_another_case_is_no_new_draw(write):
    rows = "subject,width,label\nS1,0.5,0\ns1,1.5,1\nS2,2.5,0\n"
    first, second, third = read(write(rows)).groups
    assert first == second != third


@pytest.mark.parametrize("same", [("U1", "u1"), ("7", "7.0")])
def test_an_id_repeats_in_any_spelling(write, same):
    rows = "user_id,width,label\n{},0.5,0\n{},1.5,1\n9,2.5,0\n".format(*same)
    first, second, third = read(write(rows)).groups
    assert first == second != third
