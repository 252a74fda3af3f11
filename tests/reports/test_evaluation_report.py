"""The report of `clwe evaluate`."""

import html
import re
import shlex
from itertools import permutations

import pytest

from clwe_spacy import ClweWarning, Record, evaluate, evaluation_figures, evaluation_report, read, train, write

pytestmark = pytest.mark.slow

NOUNS = ["film", "book", "album", "concert", "hotel", "meal", "game", "lesson", "journey", "phone"]
ADJECTIVES = ["red", "cold", "sweet", "loud", "late", "cheap", "wet", "tall", "sharp", "empty", "heavy", "dark", "rich"]


def make_records(adjectives, get_label=lambda adjective: adjective):
    return [
        Record(f"The {noun} was {adjective}.", f"{adjective}-{noun}", "en", {"kind": get_label(adjective)})
        for adjective in adjectives
        for noun in NOUNS
    ]


def read_facts(page):
    return dict(zip(page.locator("dt").all_inner_texts(), page.locator("dd").all_inner_texts(), strict=True))


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("model") / "kinds"
    train(make_records(["good", "awful"]), directory, task="kind")
    return directory


@pytest.fixture(scope="module")
def many_label_model():
    return train(make_records(ADJECTIVES), task="kind")


def test_report_shows_training_overlap_and_locates_mistakes(clwe, model_directory, open_report, tmp_path):
    text = "What  a really good {}:see https://example.org/" + "a1" * 200 + " for 50%"
    errors = [Record(text.format(noun), f"w{index}", "en", {"kind": "awful"}) for index, noun in enumerate(NOUNS * 2)]
    french = Record("Le film était affreux.", "fr1", "fr", {"kind": "awful"})
    write([*make_records(["good", "awful"]), *errors, french], path := tmp_path / "test.csv")
    assert clwe("evaluate", path, "--model", model_directory, "--report", tmp_path / "report.html").code == 0
    page, scores = open_report(tmp_path / "report.html"), evaluate(path, model_directory)["kind"]
    assert scores["unseen"]["accuracy"] < 0.1 < scores["accuracy"]
    first_fact = "kind accuracy on texts not seen in training", f"{scores['unseen']['accuracy']:.3f}"
    assert next(iter(read_facts(page).items())) == first_fact
    header = page.locator("header").inner_text()
    assert str(path) in header and str(model_directory) in header and "20 texts were seen in training" in header
    assert page.locator("figure p").count() == page.locator("figure").count() == 6
    mistakes = page.locator("section", has_text="12 of 20 mistakes").locator("tbody tr:visible")
    assert mistakes.count() == 12
    location, excerpt = (mistakes.first.locator("td").nth(column).text_content() for column in (3, 4))
    [record] = [record for record in read(path) if location.startswith(f"id {record.id}\n")]
    assert excerpt == record.text and location.endswith(f"{path}, line {record.origin.line}")


def test_suggested_commands_run_as_printed(clwe, model_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    records = make_records(["good", "awful"]) + make_records(["square"], lambda _: "awful")
    records += make_records(["round"], lambda _: "good")
    rows = [f"{record.text};{record.labels['kind']}" for record in records]
    (tmp_path / "my data.csv").write_text("\n".join(["Body;Verdict", *rows]), encoding="utf-8")
    sources = "en=my data.csv", "--text-column", "Body", "--label-column", "Verdict"
    assert clwe("evaluate", "--model", model_directory, *sources, "--report", "report.html").code == 0
    lines = re.findall("<code>(.*?)</code>", (tmp_path / "report.html").read_text(encoding="utf-8"))
    commands = [shlex.split(html.unescape(line))[1:] for line in lines]
    assert {command[0]: clwe(*command).code for command in commands} == {"split": 0, "audit": 0, "evaluate": 0}


def test_mistakes_cover_the_largest_confusions(many_label_model, open_page, tmp_path):
    records = make_records(["red"], lambda _: "cold") * 3 + make_records(["wet"], lambda _: "tall")
    evaluation_report(records, tmp_path / "report.html", many_label_model)
    mistakes = open_page(tmp_path / "report.html").locator("section", has_text="12 of 40 mistakes")
    assert mistakes.locator("td[data-column=predicted]").all_inner_texts() == ["red"] * 9 + ["wet"] * 3


def test_curves_show_the_worst_labels(many_label_model):
    records = make_records(ADJECTIVES, lambda adjective: {"rich": "dark", "dark": "rich"}.get(adjective, adjective))
    [legend] = evaluation_figures(records, many_label_model)["kind: ROC (the 6 lowest-F1 labels of 13)"].legends
    assert [text.get_text().partition(":")[0] for text in legend.texts[:2]] == ["dark", "rich"]


def test_curves_prefer_labels_that_the_model_has(many_label_model):
    with pytest.warns(ClweWarning, match="labels"):
        figures = evaluation_figures(make_records([*ADJECTIVES, "blue"]), many_label_model)
    [legend] = figures["kind: ROC (the 6 lowest-F1 labels of 14)"].legends
    assert not any(text.get_text().startswith("blue") for text in legend.texts)


def test_confusion_matrix_has_the_largest_confusion(many_label_model):
    """Every other label has more errors in total, but they are spread over many cells."""
    others = ADJECTIVES[2:]
    records = make_records(["red"], lambda _: "cold")[:2]
    records += [make_records([first], lambda _, true=second: true)[0] for first, second in permutations(others, 2)]
    figure = evaluation_figures(records, many_label_model)["kind: Confusion matrix (the 12 most confused labels of 13)"]
    assert {"red", "cold"} <= {label.get_text() for label in figure.axes[0].get_yticklabels()}


def test_calibration_axes_name_the_rarer_label(model_directory):
    axes = evaluation_figures(make_records(["good", "awful"])[:15], model_directory)["kind: Calibration"].axes[0]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("probability of awful", "share that is awful")


@pytest.mark.parametrize(
    ("label_count", "prefix"), [(3, "電気ケトルのふたについての苦情"), (13, "Complaints that the kettle is ")]
)
def test_long_label_names_stay_distinct_and_legible(label_count, prefix, open_report, tmp_path):
    records = make_records(ADJECTIVES[:label_count], lambda adjective: prefix + adjective)
    model = train(records, task="kind")
    confusion_matrix = next(iter(evaluation_figures(records, model).values()))
    assert len({label.get_text() for label in confusion_matrix.axes[0].get_yticklabels()}) == min(label_count, 12)
    evaluation_report(records, tmp_path / "report.html", model)
    open_report(tmp_path / "report.html")


def test_multi_label_headline_is_f1(open_report, tmp_path):
    model = train(make_records(["good", "awful", "good and awful"], lambda text: text.split(" and ")), task="kind")
    evaluation_report(make_records(["good"], lambda _: ["good", "awful"]), tmp_path / "report.html", model)
    page = open_report(tmp_path / "report.html")
    assert list(read_facts(page))[:2] == ["kind macro-F1", "kind micro-F1"]
    assert "accuracy" not in " ".join(read_facts(page))
    assert page.locator("td[data-column=predicted]").all_inner_texts() == ["good"] * 10


def test_regression_report_has_scatter_and_largest_errors(open_report, tmp_path):
    stars = {"awful": 1.0, "fine": 3.0, "great": 5.0}
    records = make_records(stars, stars.get)
    model = train(records, task="kind", numeric=True)
    evaluation_report(records + make_records(["superb"], lambda _: 1.0), tmp_path / "report.html", model)
    page = open_report(tmp_path / "report.html")
    assert page.locator("figcaption").all_inner_texts() == ["Predicted against true"]
    assert "kind mean absolute error on all texts" in read_facts(page)
    assert "superb" in page.locator("td[data-column=text]").first.inner_text()
