// Parses a corrections file, JSON Lines or a delimited table, into rows of { id, task, label, text }.

// Returns the rows of `content`, or throws an Error that names the cause.
function parseCorrections(content, corpus) {
  const splitLines = () => content.split(/\r\n?|\n/).filter((line) => line.trim());
  const isJson = content.trimStart().startsWith("{");
  const objects = isJson ? splitLines().map((line) => JSON.parse(line)) : parseTable(content);
  return objects.flatMap((object) => {
    if (object?.id == null) throw new Error("a row has no id");
    if (Object.hasOwn(object, "label")) return [object];
    // A table that `clwe label` wrote has one column for each task. A rule's unedited label is not a correction.
    const tasks = corpus.tasks.filter(({ name }) => Object.hasOwn(object, foldCase(name)));
    if (!tasks.length) throw new Error("a row has no label");
    const text = object.own_text || object.text;
    const item = corpus.find(object.id, text);
    const isUnedited = ({ task, label }) =>
      !["", "correction", undefined].includes(object[foldCase(`rule:${task}`)]) && isSameLabel(label, item?.labels?.[task]);
    return tasks.map(({ name }) => ({ id: object.id, task: name, label: object[foldCase(name)], text })).filter((row) => !isUnedited(row));
  });
}

// Parses RFC 4180 text into objects keyed by lowercase column names. The header's first comma, semicolon or tab is the delimiter.
function parseTable(content) {
  const delimiter = content.match(/^[^\r\n]*?([,;\t])/)?.[1] ?? ",";
  const cellPattern = new RegExp(`(?:"([^"]*(?:""[^"]*)*)"|([^${delimiter}\\r\\n]*))(${delimiter}|\\r\\n?|\\n|$)`, "gy");
  const rows = [[]];
  for (const [, quoted, unquoted, terminator] of content.matchAll(cellPattern)) {
    rows.at(-1).push(quoted?.replaceAll('""', '"') ?? unquoted);
    if (terminator !== delimiter) rows.push([]);
  }
  const [header = [], ...body] = rows.filter((cells) => cells.some((cell) => cell.trim()));
  return body.map((cells) => Object.fromEntries(header.map((name, index) => [foldCase(name), cells[index] ?? ""])));
}

// A table cell holds several labels as a bracketed list, with or without quotes.
function parseLabelCell(task, cell) {
  const list = task.isMultiLabel && typeof cell === "string" && cell.trim().match(/^\[(.*)\]$/s);
  if (!list) return parseLabel(task, cell);
  const names = list[1].match(/"[^"]*"|'[^']*'|[^,\s][^,]*/g) ?? [];
  return parseLabel(task, names.map((name) => name.replace(/^(["'])(.*)\1$/s, "$2")));
}
