// A scrolling list with a cursor. Only a window of rows around the cursor is in the document.

const WINDOW_STEP_ROWS = 20;
const MAX_WINDOW_ROWS = 10 * WINDOW_STEP_ROWS;
const MIN_VISIBLE_PIXELS = 40; // of a record, for it to count as visible

class RowList {
  items = [];
  cursor = 0;
  first = 0; // the window is items[first] up to, not including, items[last]
  last = 0;

  // `renderItem(item, previousItem, isCurrent)` returns a row. `onMove(item)` is called before the current row is drawn.
  constructor(node, renderItem, onMove) {
    Object.assign(this, { node, renderItem, onMove });
    node.addEventListener("scroll", () => this.extendWindow(), { passive: true });
  }

  get current() {
    return this.items[this.cursor];
  }

  renderRow(position) {
    const row = this.renderItem(this.items[position], this.items[position - 1], position === this.cursor);
    row.dataset.position = position;
    return row;
  }

  renderRows(from, to) {
    return Array.from({ length: to - from }, (_, offset) => this.renderRow(from + offset));
  }

  getRowNode(position) {
    return position >= this.first && position < this.last ? this.node.children[position - this.first] : null;
  }

  show(items, cursor) {
    this.items = items;
    this.first = this.last = 0;
    this.node.replaceChildren(createElement("p", "empty", "No record passes these filters."));
    this.moveTo(cursor);
  }

  moveTo(position) {
    const previousCursor = this.cursor;
    this.cursor = Math.max(Math.min(position, this.items.length - 1), 0);
    this.onMove(this.current);
    if (!this.current) return;
    const needsNewWindow = !this.getRowNode(this.cursor) || this.last - this.first > MAX_WINDOW_ROWS;
    if (needsNewWindow) {
      this.first = Math.max(this.cursor - WINDOW_STEP_ROWS, 0);
      this.last = Math.min(this.cursor + WINDOW_STEP_ROWS, this.items.length);
      this.node.replaceChildren(...this.renderRows(this.first, this.last));
    } else {
      for (const index of new Set([previousCursor, this.cursor])) this.redrawRow(index);
    }
    this.scrollToCurrent(needsNewWindow ? "center" : "nearest");
  }

  // A row that is taller than the list is aligned at its start, where its text is, instead of at `block`.
  scrollToCurrent(block) {
    const row = this.getRowNode(this.cursor);
    row.scrollIntoView({ block: row.offsetHeight > this.node.clientHeight ? "start" : block });
  }

  redrawRow(position) {
    const oldRow = this.getRowNode(position);
    if (!oldRow) return;
    const [row, scrollTop] = [this.renderRow(position), oldRow.querySelector(".bubble .text").scrollTop];
    oldRow.replaceWith(row);
    if (scrollTop && position === this.cursor) row.querySelector(".bubble .text").scrollTop = scrollTop;
  }

  // Redraws the rows for which `hasChanged(item)` is true. The current row keeps its position on the screen.
  redraw(hasChanged) {
    const getTop = () => this.getRowNode(this.cursor)?.getBoundingClientRect().top ?? 0;
    const previousTop = getTop();
    for (let position = this.first; position < this.last; position++) {
      if (hasChanged(this.items[position])) this.redrawRow(position);
    }
    this.node.scrollTop += getTop() - previousTop;
  }

  // `items` is a permutation with the current item at the same index. The caller must redraw.
  reorder(items) {
    this.items = items;
  }

  extendWindow() {
    const { node } = this;
    if (node.scrollHeight - node.scrollTop < 2 * node.clientHeight && this.last < this.items.length) {
      const to = Math.min(this.last + WINDOW_STEP_ROWS, this.items.length);
      node.append(...this.renderRows(this.last, to));
      this.last = to;
    }
    if (node.scrollTop < node.clientHeight && this.first > 0) {
      const [from, height] = [Math.max(this.first - WINDOW_STEP_ROWS, 0), node.scrollHeight];
      node.prepend(...this.renderRows(from, this.first));
      this.first = from;
      node.scrollTop += node.scrollHeight - height;
    }
  }

  // Scrolls the rest of the current row into view, unless the user has scrolled away from it.
  revealCurrent() {
    if (this.isCurrentVisible()) this.scrollToCurrent("nearest");
  }

  isCurrentVisible() {
    const recordBounds = this.getRowNode(this.cursor).querySelector(".bubble").getBoundingClientRect();
    const listBounds = this.node.getBoundingClientRect();
    const visibleHeight = Math.min(recordBounds.bottom, listBounds.bottom) - Math.max(recordBounds.top, listBounds.top);
    return visibleHeight >= Math.min(MIN_VISIBLE_PIXELS, listBounds.height / 2);
  }

  // Scrolls one page down (1) or up (-1): the current text until its end, and then the list.
  scrollPage(direction) {
    const text = this.current && this.isCurrentVisible() && this.getRowNode(this.cursor).querySelector(".bubble .text");
    const remainingPixels = text && (direction > 0 ? text.scrollHeight - text.clientHeight - text.scrollTop : text.scrollTop);
    const container = remainingPixels > 1 ? text : this.node;
    container.scrollTop += direction * 0.85 * container.clientHeight;
  }
}
