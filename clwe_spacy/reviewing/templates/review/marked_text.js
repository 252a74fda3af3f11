// A text with its transcription marks: laughs, fillers and repairs.

const EVENT_CAPTIONS = { laughter: "laughs", "laughed-speech": "laughs", "laughter-offset": "laugh ends", unclear: "unclear" };

// Spans may overlap, so the text is split at every boundary. Offsets count code points, as Python's do.
function renderMarkedText({ text, spans = [] }, lang) {
  const node = createElement("p", "text");
  node.dir = "auto";
  if (lang) node.lang = lang;
  const characters = spans.length ? [...text] : [text];
  const boundaries = [...new Set([0, characters.length, ...spans.flatMap(([start, end]) => [start, end])])];
  boundaries.sort((a, b) => a - b);
  boundaries.forEach((boundary, index) => {
    for (const [start, end, kind] of spans) {
      if (start === boundary && end === boundary && Object.hasOwn(EVENT_CAPTIONS, kind)) {
        node.append(createElement("span", `event ${kind === "unclear" ? "" : "laugh"}`, EVENT_CAPTIONS[kind]));
      }
    }
    const segment = characters.slice(boundary, boundaries[index + 1] ?? boundary).join("");
    const kinds = spans.filter(([start, end]) => start <= boundary && boundary < end).map((span) => span[2]);
    if (!segment || !kinds.length) return node.append(segment);
    const span = createElement("span", kinds.map((kind) => `m-${kind.replace(/\W/g, "-")}`).join(" "), segment);
    span.title = kinds.join(", ");
    node.append(span);
  });
  return node;
}
