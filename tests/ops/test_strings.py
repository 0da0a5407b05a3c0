"""The string operators, on what the backend cases leave out."""

import numpy as np
import pytest

import lanner
from tests.ops.classical import check, check_with_onnxruntime, run, strings
from tests.ops.tensors import i64

TEXTS = strings(["", " ", "a", "  a  b c ", "a--b----c--", "--", "é-ü--ß", "a\n", "\v", "x1_", "]"])


def test_concat_broadcasts():
    x, y = strings([["a"], [""]]), strings(["", "é", "\0z"])
    check("StringConcat", [x, y], [x + y])
    check("StringConcat", [x, y[:0]], [x + y[:0]])


@pytest.mark.parametrize("maxsplit", [None, 0, 1, 2])
@pytest.mark.parametrize("delimiter", [None, "-", "--", " "])
def test_split(delimiter, maxsplit):
    x = TEXTS[:7].reshape(7, 1)
    check_with_onnxruntime("StringSplit", x, outputs=2, delimiter=delimiter, maxsplit=maxsplit)


def test_split_at_any_space():
    check("StringSplit", [strings("\ta\nb ")], [strings(["a", "b"]), i64(2)])


@pytest.mark.parametrize(
    ("action", "locale", "expected"),
    [
        ("LOWER", None, "i i éßσж ⱥ 𐐨 漢"),
        ("UPPER", "de_DE", "I I ÉßΣЖ Ⱥ 𐐀 漢"),
        ("LOWER", "tr_TR", "ı i éßσж ⱥ 𐐨 漢"),  # noqa: RUF001
        ("UPPER", "tr", "I İ ÉßΣЖ Ⱥ 𐐀 漢"),
    ],
)
def test_case_beyond_ascii(action, locale, expected):
    x, expected = strings(["I i ÉßΣж Ⱥ 𐐀 漢", ""]), strings([expected, ""])
    check("StringNormalizer", [x], [expected], case_change_action=action, locale=locale)


def test_bytes_that_are_not_utf8_keep_their_case():
    [y] = run("StringNormalizer", strings([b"A\xff\xc1\x81\xe2\x82"]), case_change_action="LOWER")
    assert y[0].encode(errors="surrogateescape") == b"a\xff\xc1\x81\xe2\x82"


@pytest.mark.parametrize(
    ("sensitive", "action", "expected"),
    [(0, "NONE", ["b"]), (0, "UPPER", ["B"]), (1, "LOWER", ["été", "b"])],
)
def test_stop_words(sensitive, action, expected):
    attributes = {"is_case_sensitive": sensitive, "case_change_action": action}
    x = strings([["ÉTÉ", "b", "Été"]])
    check("StringNormalizer", [x], [strings([expected])], stopwords=["Été"], **attributes)


PATTERNS = [
    *("", "a|a\n", "a$", "(?m)a$\n^", ".*", "(?s).*", r"\w+", r"\pL-.*", "(?i)É.*", r"\x{e9}.+"),
    *(r"\s", r"[\s]", r"\S", r"[\S]", r"[^\S]", r"\v", r"[]\s]", r"[[:alpha:]\s]+", r"\Q--\E"),
    *(r"[*+a]", r"\141", "(?P<name>a)", "a{1,2}?"),
]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_patterns_mean_what_they_do_to_re2(pattern):
    check_with_onnxruntime("RegexFullMatch", TEXTS, pattern=pattern)


def test_patterns_that_defeat_backtracking():
    x = strings(["a" * 60 + "!b", "a" * 60 + "c", "a" * 300000 + "c"])
    check("RegexFullMatch", [x[:2]], [np.array([False, True])], pattern="(a+)+b|a*c")
    assert run("RegexFullMatch", x, pattern="(a|aa)*c")[0].tolist() == [False, True, True]


@pytest.mark.parametrize("pattern", ["(a", r"(a)\1", "a(?=b)", "a*+", "(*UCP)a", "\\"])
def test_wrong_patterns(pattern):
    with pytest.raises(lanner.InvalidGraph, match="the pattern"):
        run("RegexFullMatch", TEXTS, pattern=pattern)


GRAMS = {
    "pool_int64s": [0, 2, 0, 1, 1, 1, 2, 0, 0, 1, 2],
    "ngram_counts": [0, 2, 8],
    "ngram_indexes": [3, 0, 5, 1, 2, 4],
    "weights": [0.5, 1.5, 2.5, 3.5, 4.5, 5.5],
    "min_gram_length": 1,
    "max_gram_length": 3,
    "max_skip_count": 2,
    "mode": "TF",
}


@pytest.mark.parametrize("mode", ["TF", "IDF", "TFIDF"])
@pytest.mark.parametrize("lengths", [(1, 1), (1, 3), (2, 2), (2, 3)])
def test_ngrams(lengths, mode):
    x = np.random.default_rng(0).integers(4, size=(3, 25))
    attributes = GRAMS | {"mode": mode, "min_gram_length": lengths[0]}
    attributes["max_gram_length"] = lengths[1]
    for each in (x, np.int32(x[0]), x[:, :0]):
        check_with_onnxruntime("TfIdfVectorizer", each, **attributes)
    attributes["pool_strings"] = [str(token) for token in attributes.pop("pool_int64s")]
    check_with_onnxruntime("TfIdfVectorizer", x.astype(str).astype(object), **attributes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ngram_counts": [0, 2, 12]}, "ngram_counts puts the 2-grams from 2 to 12"),
        ({"ngram_indexes": [0]}, "ngram_indexes has 1 items, but must have 6"),
        ({"ngram_indexes": [-1] * 6}, "negative"),
        ({"min_gram_length": 0}, "no n-gram has a length from 0 to 3"),
    ],
)
def test_wrong_pools(changes, message):
    with pytest.raises(lanner.InvalidGraph, match=message):
        run("TfIdfVectorizer", i64([1]), **GRAMS | changes)
