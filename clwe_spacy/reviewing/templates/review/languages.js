// The languages that the user reads, and the gloss of a record in another language.

const EXPLANATION_DELAY_MILLISECONDS = 120; // nothing is requested for rows that the cursor only passes

function getBrowserLanguages() {
  return navigator.languages.map((tag) => tag.split("-")[0]);
}

// Shows a checkbox for each language of the corpus, the browser's first. The server stores the selection and orders its queue by it.
function bindLanguageSelection({ corpus, model }) {
  const renderCheckbox = (language) => {
    const checkbox = Object.assign(createElement("input"), { type: "checkbox", value: language });
    checkbox.checked = model.languages.includes(language);
    return createElement("label", "", checkbox, ` ${formatLanguage(language)}`);
  };
  const isBrowserLanguage = (language) => getBrowserLanguages().includes(language);
  const compareLanguages = (a, b) => isBrowserLanguage(b) - isBrowserLanguage(a) || formatLanguage(a).localeCompare(formatLanguage(b));
  $("languages").append(...corpus.languages.toSorted(compareLanguages).map(renderCheckbox));
  $("languages").hidden = corpus.languages.length < 2;
  $("languages").onchange = () => {
    const languages = [...$("languages").querySelectorAll(":checked")].map(({ value }) => value);
    sendRequest("languages", { languages }).catch((error) => showNotice(error.message));
  };
}

// Requests the gloss and the key words of the current record, and stores them in `item.explanation`.
class Explainer {
  timer = 0;

  // `glossLanguages` are those of the server's aligned space.
  constructor(review, glossLanguages) {
    Object.assign(this, { review, glossLanguages });
  }

  // Returns the language to gloss `item` into, or null if the user reads its own. The default is the browser's.
  getGlossLanguage(item) {
    const { languages } = this.review.model;
    const browserLanguages = getBrowserLanguages();
    if ((languages.length ? languages : browserLanguages).includes(item.lang)) return null;
    const preferences = [...browserLanguages.filter((code) => languages.includes(code)), ...languages, ...browserLanguages, "en"];
    return preferences.find((code) => code !== item.lang && this.glossLanguages.includes(code)) ?? null;
  }

  scheduleRequest() {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.requestExplanation(this.review.list.current), EXPLANATION_DELAY_MILLISECONDS);
  }

  async requestExplanation(item) {
    if (!item) return;
    const [language, labels] = [this.getGlossLanguage(item), toList(this.review.getPrediction(item)?.predicted)];
    const requestId = JSON.stringify([language, labels]);
    if (item.explanation?.requestId === requestId) return;
    try {
      const explanation = await (await sendRequest("explanation", { key: item.key, language, labels })).json();
      item.explanation = { ...explanation, language, labels, requestId };
    } catch {
      return; // the store warns if the server is unreachable
    }
    this.review.list.redraw((other) => other === item);
    if (item === this.review.list.current) this.review.list.revealCurrent();
  }
}

// Returns the gloss and the key words of `item`. Key words are shown only for the proposal that they explain.
function renderExplanation({ explanation }, prediction) {
  if (!explanation) return null;
  const { words, glosses, key_words: keyWords, is_truncated: isTruncated, language, labels } = explanation;
  const keyIndices = isSameLabel(labels, toList(prediction?.predicted)) ? keyWords : [];
  const renderGlossedWord = (word, index) => {
    const node = createElement(keyIndices.includes(index) ? "mark" : "span", glosses[index] ? "" : "untranslated", glosses[index] ?? word);
    node.title = word;
    return [node, " "];
  };
  const formatKeyWord = (index) => (glosses[index] ? `${words[index]} (${glosses[index]})` : words[index]);
  const gloss =
    glosses.some(Boolean) &&
    createElement("p", "gloss", createElement("span", "note", `Rough gloss in ${formatLanguage(language)}, word by word: `), ...words.flatMap(renderGlossedWord), isTruncated && "…");
  const keyWordLine =
    keyIndices.length > 0 &&
    createElement("p", "key-words", createElement("span", "note", `Words behind “${formatLabel(labels)}”: `), keyIndices.map(formatKeyWord).join(", "));
  return createElement("div", "explanation", gloss, keyWordLine);
}
