// The learning curve: estimated accuracy against the number of labels.

const CURVE_LAYOUT = { width: 260, height: 56, left: 34, bottom: 12, margin: 4 }; // in pixels

function createSvgElement(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function formatPercent(fraction) {
  return `${Math.round(100 * fraction)}%`;
}

// `points` are [label count, accuracy].
function drawCurve(points) {
  const { width, height, left, bottom, margin } = CURVE_LAYOUT;
  const maxLabelCount = points.at(-1)[0];
  const minAccuracy = Math.min(Math.floor(10 * Math.min(...points.map(([, accuracy]) => accuracy))) / 10, 0.9);
  const toX = (labelCount) => left + (labelCount / maxLabelCount) * (width - left - margin);
  const toY = (accuracy) => margin + ((1 - accuracy) / (1 - minAccuracy)) * (height - bottom - margin);
  const createGridLine = (fraction) => [
    createSvgElement("line", { x1: left, x2: width - margin, y1: toY(fraction), y2: toY(fraction) }),
    createSvgElement("text", { x: left - 3, y: toY(fraction) + 4, "text-anchor": "end" }, formatPercent(fraction)),
  ];
  const createPoint = ([labelCount, accuracy]) =>
    createSvgElement("circle", { cx: toX(labelCount), cy: toY(accuracy), r: 2.5 }, createSvgElement("title", {}, `${formatPercent(accuracy)} with ${labelCount} labels`));
  return createSvgElement(
    "svg",
    { width, height, role: "img", "aria-label": "Accuracy by the number of labels" },
    ...createGridLine(1),
    ...createGridLine(minAccuracy),
    createSvgElement("text", { x: width - margin, y: height - 1, "text-anchor": "end" }, formatCount(maxLabelCount, "label")),
    createSvgElement("polyline", { points: points.map(([labelCount, accuracy]) => `${toX(labelCount)},${toY(accuracy)}`).join(" ") }),
    ...points.map(createPoint),
  );
}

function showModelStatus({ curve, interval, advice, accepted_count: acceptedCount, accuracy_with_accepted: accuracyWithAccepted }) {
  const [labelCount, accuracy] = curve.at(-1) ?? [];
  const method = [
    curve.length && `Mean confidence, calibrated by leave-one-out on ${formatCount(labelCount, "label")}.`,
    !curve.length && acceptedCount && "The accuracy estimate needs more labels that you chose yourself.",
    acceptedCount && `Not counted: ${formatCount(acceptedCount, "accepted proposal")}.`,
    curve.length && accuracyWithAccepted && `If you checked each, the estimate is ${formatPercent(accuracyWithAccepted)}.`,
  ];
  $("curve").replaceChildren(...(curve.length ? [drawCurve(curve)] : []));
  $("accuracy").textContent = curve.length ? `Estimated accuracy ${formatPercent(accuracy)} (95% interval ${interval.map(formatPercent).join(" to ")})` : "";
  $("method").textContent = method.filter(Boolean).join(" ");
  $("advice").textContent = advice;
}
