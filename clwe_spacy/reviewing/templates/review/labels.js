// Labels and predictions. A label is a name, a number, or a list of names.

function toList(label) {
  return label == null ? [] : [label].flat();
}

function formatLabel(label) {
  const roundNumber = (part) => (typeof part === "number" ? Number(part.toFixed(2)) : part);
  return label == null ? "no label" : toList(label).map(roundNumber).join(", ") || "none";
}

function isSameLabel(a, b) {
  const serialize = (label) => JSON.stringify(toList(label).map(String).sort());
  return (a == null) === (b == null) && serialize(a) === serialize(b);
}

function foldCase(name) {
  return String(name).trim().toLowerCase();
}

// Returns `label` in the spelling and type of `task`, or undefined if `task` has no such label.
function parseLabel(task, label) {
  if (task.isNumeric) return label === "" || !Number.isFinite(Number(label ?? NaN)) ? undefined : Number(label);
  const findSpelling = (name) =>
    task.labels.includes(name) ? name : task.labels.find((candidate) => foldCase(candidate) === foldCase(name));
  const names = toList(label).map(findSpelling);
  if (label == null || names.includes(undefined)) return undefined;
  if (task.isMultiLabel) return names;
  return names.length === 1 ? names[0] : undefined;
}

// A prediction is a model's { predicted, scores }; `predicted` is null where it abstains.
// This model returns the predictions that are stored in the records.
const storedModel = {
  predict(task, item) {
    const [predicted, scores] = [item.predicted?.[task.name], item.scores?.[task.name]];
    return predicted === undefined && !scores ? undefined : { predicted, scores: scores ?? {} };
  },
};

// Returns the difference between the two highest scores; for a multi-label task, the minimum distance from 0.5.
function computeMargin(task, prediction) {
  const scores = Object.values(prediction?.scores ?? {}).sort((a, b) => b - a);
  if (!scores.length) return Number.MAX_VALUE;
  if (task.isMultiLabel || scores.length === 1) return Math.min(...scores.map((score) => Math.abs(2 * score - 1)));
  return scores[0] - scores[1];
}

function differsFromPrediction(label, prediction) {
  return label != null && prediction?.predicted != null && typeof prediction.predicted !== "number" && !isSameLabel(label, prediction.predicted);
}
