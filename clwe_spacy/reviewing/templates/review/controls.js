// Binds keys and clicks to actions, and guards against labelling a record by accident.

function getKeyName(event) {
  if (event.ctrlKey || event.metaKey) return `Control+${event.key}`;
  return event.key === " " && event.shiftKey ? "Shift+ " : event.key;
}

function bindControls(list, actions) {
  const actionsByKey = new Map(Object.values(actions).flatMap((action) => (action.keys ?? []).map((key) => [key, action])));

  // `isRepeat` is true for a held key or the second click of a double click, which would label the next record.
  function runAction(action, isRepeat, argument) {
    if (action.changesLabel && (isRepeat || !list.current)) return;
    showNotice();
    if (!action.changesLabel || list.isCurrentVisible()) return action.run(argument);
    list.moveTo(list.cursor);
    showNotice("Nothing was changed, because the current record was not visible. It is shown now.");
  }

  document.addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (target.closest("dialog[open]") || event.altKey) return;
    if (target.matches("#filters *")) {
      if (key === "Escape" || (key === "Enter" && target.matches("input"))) {
        event.preventDefault();
        $("list").focus({ preventScroll: true });
      }
      return;
    }
    if ((key === "Enter" || key === " ") && target.matches("button")) return;
    const choice = LABEL_KEYS.indexOf(getKeyName(event));
    const action = choice >= 0 ? actions.choose : actionsByKey.get(getKeyName(event));
    if (!action) return;
    event.preventDefault();
    runAction(action, event.repeat, choice);
  });

  document.addEventListener("click", ({ target, detail }) => {
    const button = target.closest("button");
    const position = Number(target.closest("article")?.dataset.position ?? list.cursor);
    const { action, choice } = button?.dataset ?? {};
    if (button && detail) $("list").focus({ preventScroll: true });
    if (action) runAction(actions[action], detail > 1);
    else if (choice) runAction(actions.choose, detail > 1, Number(choice));
    else if (position !== list.cursor && detail < 2) list.moveTo(position);
  });

  $("toggle").onclick = () => $("toggle").setAttribute("aria-expanded", $("toggle").getAttribute("aria-expanded") === "false");
}
