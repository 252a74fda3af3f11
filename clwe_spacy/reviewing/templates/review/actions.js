// The actions of the keys and buttons. An action with `changesLabel` needs the current record to be visible.

function makeActions(review) {
  const { list, decisions } = review;

  function decide(label, { item = list.current, meta, advances = false } = {}) {
    decisions.decide([{ task: review.task, item, label, meta }]);
    if (advances) list.moveTo(list.cursor + 1);
  }

  function chooseLabel(index) {
    const { task } = review;
    const name = task.labels[index];
    if (name === undefined) return;
    if (!task.isMultiLabel) return decide(name, { advances: true });
    const selectedNames = toList(review.getLabel(list.current));
    decide(task.labels.filter((other) => selectedNames.includes(other) !== (other === name)));
  }

  function acceptLabel() {
    const currentLabel = review.getLabel(list.current);
    const label = parseLabel(review.task, currentLabel ?? review.getPrediction(list.current)?.predicted);
    if (label === undefined) return showNotice("This record has no label to accept. Choose one by its number, or go on with j.");
    decide(label, { advances: true, meta: currentLabel == null ? { accepted_proposal: true } : review.getDecisionMeta(list.current) });
  }

  function cycleLabel() {
    const { isMultiLabel, labels } = review.task;
    if (isMultiLabel) showNotice("A record may have several labels here: switch each with its number.");
    else if (labels.length) decide(labels[(labels.indexOf(review.getLabel(list.current)) + 1) % labels.length]);
  }

  function clearDecision() {
    if (review.getDecision(list.current) !== undefined) return decide(null);
    if (review.getLabel(list.current) == null) return;
    if (decisions.store.canRemoveLabels) decide(REMOVED_LABEL);
    else showNotice("This label comes from the source, and a corrections file cannot remove it. Choose another label.");
  }

  function splitAnswer() {
    const { splittableAnswer, label } = review.getRowState(list.current);
    if (!splittableAnswer) return;
    decide(label, { item: splittableAnswer });
    review.jumpTo(splittableAnswer);
  }

  // The first call selects the current record's laugh, and the second gives it to the record that is current then.
  function giveLaugh() {
    const [donor, recipient, { task }] = [review.laughDonor, list.current, review];
    const setDonor = (item) => {
      review.laughDonor = item;
      list.redraw((other) => other === donor || other === recipient);
    };
    if (!donor) {
      if (!review.getLaughOrigin(recipient)) return showNotice("No laugh labelled this record. Press g on one that a laugh labelled.");
      setDonor(recipient);
      return showNotice("Go to the utterance that caused this laugh, and press g again. To cancel, press g here.");
    }
    const origin = review.getLaughOrigin(donor);
    if (!origin || recipient === donor) return setDonor(null);
    if (recipient.dialogue !== donor.dialogue) return showNotice("A laugh can only be given to an utterance of its own dialogue.");
    setDonor(null);
    decisions.decide([
      { task, item: donor, label: "non-humorous" },
      { task, item: recipient, label: "humorous", meta: origin === recipient ? undefined : { cause_of: origin.id } },
    ]);
  }

  function undo() {
    const { step, conflictCount } = decisions.undo();
    const [task, item] = [review.corpus.getTask(step[0]?.task ?? ""), review.corpus.byKey.get(step[0]?.key)];
    if (task && item) {
      if (task !== review.task) {
        review.setTask(task);
        review.refresh(item);
      }
      review.jumpTo(item.host && review.getDecision(item) === undefined ? item.host : item);
    }
    if (!step.length) showNotice("There is nothing to undo in this tab. x clears a record's decision.");
    if (conflictCount) showNotice(`Not undone: ${formatCount(conflictCount, "record")} that you have since decided in another tab.`);
  }

  function moveToLaugh(direction) {
    for (let position = list.cursor + direction; list.items[position]; position += direction) {
      if (hasLaugh(list.items[position])) return list.moveTo(position);
    }
  }

  function focusSearch() {
    $("toggle").setAttribute("aria-expanded", "true");
    $("search").focus();
    $("search").select();
  }

  return {
    choose: { run: chooseLabel, changesLabel: true },
    accept: { run: acceptLabel, changesLabel: true, keys: ["a", "Enter"] },
    change: { run: cycleLabel, changesLabel: true, keys: ["c"] },
    clear: { run: clearDecision, changesLabel: true, keys: ["x", "Delete", "Backspace"] },
    split: { run: splitAnswer, changesLabel: true, keys: ["m"] },
    find: { run: () => openLabelFinder(review.task, chooseLabel), changesLabel: true, keys: ["f"] },
    giveLaugh: { run: giveLaugh, changesLabel: true, keys: ["g"] },
    undo: { run: undo, keys: ["u", "Control+z"] },
    next: { run: () => list.moveTo(list.cursor + 1), keys: ["j", "ArrowDown"] },
    previous: { run: () => list.moveTo(list.cursor - 1), keys: ["k", "ArrowUp"] },
    top: { run: () => list.moveTo(0), keys: ["Home"] },
    bottom: { run: () => list.moveTo(list.items.length), keys: ["End"] },
    pageDown: { run: () => list.scrollPage(1), keys: [" "] },
    pageUp: { run: () => list.scrollPage(-1), keys: ["Shift+ "] },
    laugh: { run: () => moveToLaugh(1), keys: ["l"] },
    previousLaugh: { run: () => moveToLaugh(-1), keys: ["L"] },
    play: { run: () => playUtterance(list.current), keys: ["p"] },
    search: { run: focusSearch, keys: ["/"] },
    help: { run: () => $("help").showModal(), keys: ["?"] },
  };
}

// Opens the dialog that selects a label by a substring of its name. `onChoose` receives its index.
function openLabelFinder(task, onChoose) {
  const field = $("query");
  const findMatches = () => {
    const query = foldCase(field.value);
    const matches = task.labels.filter((name) => foldCase(name).includes(query));
    const getRank = (name) => (foldCase(name) === query ? 0 : foldCase(name).startsWith(query) ? 1 : 2);
    return matches.sort((a, b) => getRank(a) - getRank(b));
  };
  field.value = "";
  field.oninput = () => $("matches").replaceChildren(...findMatches().map((name) => createElement("li", "", name)));
  field.form.onsubmit = () => field.value.trim() && onChoose(task.labels.indexOf(findMatches()[0]));
  field.oninput();
  $("finder").showModal();
}
