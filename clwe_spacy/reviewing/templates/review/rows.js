// Renders a record as a row of the list.

const LABEL_KEYS = [..."1234567890"];

function renderLanguage({ lang }) {
  return lang ? createElement("span", "language", formatLanguage(lang)) : null;
}

function renderSpeaker(utterance, language) {
  const time = utterance.start == null ? null : createElement("time", "", formatTime(utterance.start));
  return createElement("span", "heading", createElement("b", "", utterance.speaker ?? ""), time, language);
}

function describeLabelSource(item, task, laughOrigin) {
  const rule = laughOrigin && laughOrigin !== item ? "moved laugh" : item.rules?.[task.name];
  if (!rule) return item.labels?.[task.name] == null ? null : "given";
  const cause = laughOrigin?.cause;
  if (!cause) return rule;
  return `${rule}: ${cause.speaker} laughs${cause.start == null ? "" : ` at ${formatTime(cause.start)}`}`;
}

function renderPrediction(label, prediction) {
  const { predicted, scores } = prediction;
  const rankedNames = Object.keys(scores).sort((a, b) => scores[b] - scores[a]);
  const names = predicted == null ? rankedNames.slice(0, 1) : toList(predicted);
  const parts = names.map((name) => (Object.hasOwn(scores, name) ? `${name} ${scores[name].toFixed(2)}` : formatLabel(name)));
  const isDifferent = differsFromPrediction(label, prediction);
  const prefix = isDifferent ? "≠ model" : predicted === null ? "model abstains" : "model";
  const note = predicted === null && !parts.length ? prefix : `${prefix}: ${parts.join(", ") || "none"}`;
  return createElement("span", `model ${isDifferent ? "differs" : ""}`, note);
}

function renderDecision(item, task, decision) {
  const original = item.labels?.[task.name];
  if (item.host) return createElement("span", "changed", "✂ split off");
  if (original == null) return createElement("span", "accepted", "✓ labelled");
  if (isSameLabel(decision, original)) return createElement("span", "accepted", "✓ accepted");
  return createElement("span", "changed", `✎ was ${formatLabel(original)}`);
}

function renderLabelLine(item, { task, label, decision, isSaving, prediction, laughOrigin, laughDonor, isCurrent }) {
  const isHighlighted = task.name === "humour" && label === "humorous";
  const labelSource = describeLabelSource(item, task, laughOrigin);
  const laughCaption = laughDonor ? (laughDonor === item ? "cancel" : "give the laugh to this") : laughOrigin && "move the laugh";
  return createElement(
    "div",
    "label-line",
    createElement("span", `label ${isHighlighted ? "highlighted" : ""} ${label == null ? "absent" : ""}`, formatLabel(label)),
    isSaving ? createElement("span", "saving", "saving…") : decision !== undefined && renderDecision(item, task, decision),
    labelSource && createElement("span", "", labelSource),
    item.disputed?.[task.name] && createElement("span", "disputed", "⚑ raters disagree"),
    item.votes?.[task.name] && createElement("span", "votes", item.votes[task.name]),
    prediction && renderPrediction(label, prediction),
    isCurrent && laughCaption && createKeyButton("g", laughCaption, { action: "giveLaugh" }),
  );
}

function renderChoices({ task, label, prediction }) {
  const proposedNames = label == null ? toList(prediction?.predicted) : [];
  const buttons = task.labels.map((name, index) => {
    const button = createKeyButton(LABEL_KEYS[index], name, { choice: index });
    button.setAttribute("aria-pressed", toList(label).includes(name));
    button.classList.toggle("proposed", proposedNames.includes(name));
    return button;
  });
  return createElement("div", "choices", ...buttons);
}

function getSideClass(utterance, dialogue) {
  return dialogue ? `side-${Math.max(dialogue.speakers.indexOf(utterance.speaker), 0) % 2}` : "";
}

// Renders an utterance that is context for `item`, with `notes` that say why.
function renderContext(part, item, kind, ...notes) {
  const classes = `aside ${kind} ${getSideClass(part, item.dialogue)}`;
  return createElement("div", classes, renderSpeaker(part), renderMarkedText(part, item.lang), createElement("span", "note", ...notes));
}

function renderAbsorbedPart(part, item, { isCurrent, splittableAnswer, laughOrigin, decision }) {
  if (part.item) {
    const button = isCurrent && splittableAnswer === part.item && createKeyButton("m", "split off", { action: "split" });
    return renderContext(part, item, "cause merged", "answer, merged into this record", button);
  }
  return part.cause ? renderContext(part, item, "cause", laughOrigin === item || decision === undefined ? "gave the label" : "laughs") : renderContext(part, item, "", "not a record");
}

// `state` is Review.getRowState(item). `previousItem` is the item that the list shows before this one.
function buildRow(item, state, previousItem) {
  const { dialogue } = item;
  const row = createElement("article", `${dialogue ? "turn" : "entry"} ${state.isCurrent ? "current" : ""}`);
  row.dataset.id = item.id;
  if (state.isCurrent) row.setAttribute("aria-current", "true");
  const parts = (item.absorbed ?? []).filter((part) => !state.splitAnswers.includes(part.item));
  const renderParts = (isBefore) => parts.filter((part) => part.before === isBefore).map((part) => renderAbsorbedPart(part, item, state));
  const language = state.showsLanguage && renderLanguage(item);
  const bubble = createElement(
    "div",
    `bubble ${getSideClass(item, dialogue)}`,
    dialogue ? renderSpeaker(item, language) : createElement("span", "heading", createElement("b", "", item.title ?? ""), language, item.id),
    renderMarkedText(item, item.lang),
    state.explanation,
    renderLabelLine(item, state),
    state.isCurrent && renderChoices(state),
  );
  if (dialogue && previousItem?.dialogue !== dialogue) row.append(createElement("h2", "", dialogue.name));
  const previousTurn = item.host ?? dialogue?.items[item.turnIndex - 1];
  if (previousTurn && previousTurn !== (previousItem?.host ?? previousItem)) row.append(renderContext(previousTurn, item, "", "said before"));
  row.append(...renderParts(true), bubble, ...renderParts(false));
  return row;
}
