// The filter form, which selects and orders the items of the list.

const FILTER_IDS = ["dialogue", "language", "label", "prediction", "rule", "show", "order", "search"];
const NO_LABEL = "none"; // an option value; that of a label is its index in the task

class Filters {
  onSemanticSearch = () => {}; // set only by the served page

  // `onChange(field)` is called when the user changes a filter.
  constructor(review, onChange) {
    this.review = review;
    const { tasks, dialogues, languages } = review.corpus;
    $("task").append(...tasks.map(({ name }) => new Option(name, name)));
    $("task").parentElement.hidden = tasks.length < 2;
    const dialogueOptions = dialogues.map(({ name }, index) => [name, index]);
    dialogueOptions.sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
    fillSelect("dialogue", dialogueOptions.length > 1 ? dialogueOptions : []);
    fillSelect("language", languages.length > 1 ? languages.map((code) => [formatLanguage(code), code]) : []);

    const handleChange = (field) => {
      if (this.isSemanticSearch && ["search", "match"].includes(field.id)) return this.onSemanticSearch();
      if (!this.isSemanticSearch) review.model.searchResults = null;
      onChange(field);
    };
    // Focus returns to the list after a selection by pointer, but not by keyboard, where typing may continue.
    let isByPointer = false;
    $("filters").addEventListener("pointerdown", () => (isByPointer = true));
    $("filters").addEventListener("keydown", () => (isByPointer = false));
    $("filters").addEventListener("submit", (event) => event.preventDefault());
    $("filters").addEventListener("change", ({ target }) => {
      if (!target.matches("select")) return;
      handleChange(target);
      if (isByPointer) $("list").focus({ preventScroll: true });
    });
    $("search").addEventListener("input", ({ target }) => handleChange(target));
  }

  populateOptions(task) {
    const { corpus, model } = this.review;
    const labels = task.labels.map((name, index) => [String(name), index]);
    const rules = [...new Set(corpus.items.map((item) => item.rules?.[task.name]).filter(Boolean))].sort();
    const hasModel = model !== storedModel || corpus.items.some((item) => model.predict(task, item));
    $("task").value = task.name;
    fillSelect("label", [...labels, ["no label", NO_LABEL]]);
    fillSelect("prediction", hasModel && !task.isNumeric ? [...labels, ["no prediction", NO_LABEL]] : []);
    fillSelect("rule", rules.map((rule) => [rule, rule]));
    $("show").querySelector("[value=disputed]").hidden = !corpus.items.some((item) => item.disputed?.[task.name]);
    $("order").parentElement.hidden = !hasModel;
    $("show").querySelector("[value=disagree]").hidden = !hasModel || task.isNumeric; // a predicted number rarely equals the label
  }

  get isSemanticSearch() {
    return Boolean($("match")?.value && $("search").value.trim());
  }

  get values() {
    const values = Object.fromEntries(FILTER_IDS.map((id) => [id, $(id).value]));
    return this.isSemanticSearch ? { ...values, search: "" } : values;
  }

  set values(values) {
    for (const id of FILTER_IDS) {
      $(id).value = $(id).parentElement.hidden ? "" : (values[id] ?? "");
      if ($(id).selectedIndex < 0) $(id).value = "";
    }
  }

  // Returns a function that tells whether an item passes the current filters.
  createPredicate() {
    const { review } = this;
    const { task } = review;
    const { dialogue, language, label, prediction, rule, show, search } = this.values;
    const getSourceLabel = (item) => item.labels?.[task.name];
    const getPredictedLabel = (item) => review.getPrediction(item)?.predicted;
    const isDecided = (item) => review.getDecision(item) !== undefined;
    const matchesOption = (value, choice) => (choice === NO_LABEL ? value == null : toList(value).includes(task.labels[choice]));
    const query = normalizeForSearch(search.trim());
    const getSearchText = (item) =>
      (item.searchText ??= normalizeForSearch([item.text, item.title, item.id, ...(item.absorbed ?? []).map(({ text }) => text)].join("\n")));
    const statePredicates = {
      open: (item) => !isDecided(item),
      done: isDecided,
      changed: (item) => isDecided(item) && !isSameLabel(review.getDecision(item), getSourceLabel(item)),
      disputed: (item) => item.disputed?.[task.name],
      disagree: (item) => differsFromPrediction(review.getLabel(item), review.getPrediction(item)),
    };
    const predicates = [
      dialogue && ((item) => item.dialogue === review.corpus.dialogues[dialogue]),
      language && ((item) => item.lang === language),
      label && ((item) => matchesOption(review.getLabel(item) ?? (label === NO_LABEL ? null : getPredictedLabel(item)), label)),
      prediction && ((item) => matchesOption(getPredictedLabel(item), prediction)),
      rule && ((item) => item.rules?.[task.name] === rule),
      statePredicates[show],
      query && ((item) => getSearchText(item).includes(query)),
    ].filter(Boolean);
    const passesAll = (item) => predicates.every((predicate) => predicate(item));
    // A split answer is listed wherever the record that it was split from is.
    return (item) => (item.host ? isDecided(item) && (passesAll(item) || passesAll(item.host)) : passesAll(item));
  }

  apply() {
    const { corpus, task, model } = this.review;
    if (model.searchResults) return model.searchResults.filter(this.createPredicate());
    const items = corpus.items.filter(this.createPredicate());
    if ($("order").value === "useful") return model.sortByUsefulness(items, this.review);
    if ($("order").value !== "doubt") return items;
    const itemsWithMargins = items.map((item) => [computeMargin(task, this.review.getPrediction(item)), item]);
    return itemsWithMargins.sort(([a], [b]) => a - b).map(([, item]) => item);
  }
}

function normalizeForSearch(text) {
  return text.normalize().toLowerCase();
}

// `options` are [caption, value]. A filter with none is hidden.
function fillSelect(id, options) {
  const select = $(id);
  select.replaceChildren(new Option("all", ""), ...options.map(([caption, value]) => new Option(caption, value)));
  select.parentElement.hidden = !options.length;
}
