// Displays the frames that page.py encodes. User text is assigned only to textContent or drawn on the canvas.
const getElement = (id) => document.getElementById(id);
const formatRound = (round) => round.toLocaleString("en-US");
const clamp = (value, min, max) => Math.min(Math.max(value, min), max);

async function decodeReplay() {
  const bytes = Uint8Array.from(atob(getElement("replay").textContent), (byte) => byte.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const replay = await decodeReplay();
const { frames, bookmarks } = replay;
const shapes = new Map(replay.shapes);
const [cellWidth, cellHeight] = replay.cellSize;
const [firstRound, lastRound] = [frames[0].round, frames.at(-1).round];
const bookmarkRounds = new Set(bookmarks.map(([round]) => round));
const [canvas, scrubber] = [getElement("screen"), getElement("scrubber")];
const playback = { index: 0, timer: null, direction: 1, speedFactor: 1, pausesAtBookmarks: replay.pausesAtBookmarks };
const MIN_FRAME_SECONDS = 1 / 30;

// Drawing

function drawRun(context, scale, cells, [foreground, background, isBold], left, top) {
  // Edges are rounded to device pixels, so that adjacent shapes have no seam.
  const fillRectangle = (x, y, width, height) => {
    const [x0, y0, x1, y1] = [x, y, x + width, y + height].map((value) => Math.round(value * scale));
    context.fillRect(x0, y0, x1 - x0, y1 - y0);
  };
  context.fillStyle = background;
  fillRectangle(left, top, cells.length * cellWidth, cellHeight);
  context.fillStyle = foreground;
  context.font = `${isBold ? "bold " : ""}${13 * scale}px Menlo, Consolas, "DejaVu Sans Mono", monospace`;
  cells.forEach((cell, index) => {
    const x = left + index * cellWidth;
    const width = cells[index + 1] === "" ? 2 * cellWidth : cellWidth;
    if (shapes.has(cell)) {
      for (const [dx, dy, ...size] of shapes.get(cell)) fillRectangle(x + dx, top + dy, ...size);
    } else if (cell.trim()) {
      context.fillText(cell, (x + width / 2) * scale, (top + 12) * scale, width * scale);
    }
  });
}

function drawScreen() {
  const rows = frames[playback.index].rows.map((index) => replay.rows[index]);
  const width = replay.columnCount * cellWidth;
  const scale = Math.max(2, (canvas.clientWidth * devicePixelRatio) / width);
  [canvas.width, canvas.height] = [Math.round(width * scale), Math.round(rows.length * cellHeight * scale)];
  const context = canvas.getContext("2d");
  context.textAlign = "center";
  rows.forEach((runs, y) => {
    let x = 0;
    for (const [styleIndex, text] of runs) {
      const cells = [...text];
      drawRun(context, scale, cells, replay.styles[styleIndex], x * cellWidth, y * cellHeight);
      x += cells.length;
    }
  });
  const lines = rows.map((runs) => runs.flatMap(([, text]) => [...text]).join(""));
  getElement("screen-text").textContent = lines.join("\n");
}

function showFrame(index) {
  playback.index = scrubber.value = clamp(index, 0, frames.length - 1);
  const { round, gauges } = frames[playback.index];
  const captionRound = bookmarks.findLast(([bookmarkRound]) => bookmarkRound <= round)?.[0];
  const captions = bookmarks.filter(([bookmarkRound]) => bookmarkRound === captionRound);
  getElement("position").textContent = `round ${formatRound(round)} / ${formatRound(lastRound)}`;
  scrubber.setAttribute("aria-valuetext", `round ${formatRound(round)}`);
  getElement("gauges").textContent = gauges.join("\n");
  getElement("caption").textContent = captions.map(([t, note]) => `⚑ ${formatRound(t)} ${note}`).join("\n");
  getElement("bookmarks").querySelectorAll("a").forEach((link, linkIndex) => {
    link.setAttribute("aria-current", bookmarks[linkIndex][0] === captionRound);
  });
  showNotice("");
  drawScreen();
}

function showNotice(text) {
  getElement("notice").textContent = text;
}

// Playback

function findFrameIndex(round) {
  return Math.max(0, frames.findLastIndex((frame) => frame.round <= round));
}

function pausePlayback() {
  clearTimeout(playback.timer);
  playback.timer = null;
  getElement("play").textContent = "Play";
}

function seekFrame(index) {
  pausePlayback();
  showFrame(index);
  try {
    history.replaceState(null, "", `#round=${frames[playback.index].round}`);
  } catch {
    // Sandboxed frames refuse history updates, and Safari limits their rate.
  }
}

function seekRound(text) {
  const round = Number(text.replace(/[,_\s]/g, ""));
  if (!text.trim() || !Number.isInteger(round)) return showNotice(`Expected a round number, got "${text}".`);
  seekFrame(findFrameIndex(round));
  const shownRound = frames[playback.index].round;
  if (shownRound !== round) {
    showNotice(`This page has no frame of round ${formatRound(round)}. It shows round ${formatRound(shownRound)}.`);
  }
}

function scheduleNextFrame() {
  const { round } = frames[playback.index];
  const speed = playback.speedFactor * (replay.initialSpeed + replay.acceleration * (round - firstRound));
  const isStop = (index) =>
    !frames[index + playback.direction] || (playback.pausesAtBookmarks && bookmarkRounds.has(frames[index].round));
  let index = playback.index + playback.direction;
  if (!frames[index]) return seekFrame(playback.index);
  const getDelaySeconds = () => Math.abs(frames[index].round - round) / speed;
  while (!isStop(index) && getDelaySeconds() < MIN_FRAME_SECONDS) index += playback.direction;
  clearTimeout(playback.timer);
  getElement("play").textContent = "Pause";
  playback.timer = setTimeout(() => {
    if (isStop(index)) return seekFrame(index);
    showFrame(index);
    scheduleNextFrame();
  }, 1000 * getDelaySeconds());
}

function togglePlayback() {
  if (playback.timer !== null) return seekFrame(playback.index);
  if (!frames[playback.index + playback.direction]) {
    playback.direction = 1;
    showFrame(0);
  }
  scheduleNextFrame();
}

function reversePlayback() {
  playback.direction *= -1;
  scheduleNextFrame();
}

function setSpeedFactor(factor) {
  playback.speedFactor = clamp(factor, 1 / 64, 64);
  showNotice(`Speed × ${playback.speedFactor}`);
}

function toggleBookmarkPauses() {
  playback.pausesAtBookmarks = !playback.pausesAtBookmarks;
  showNotice(`Playback ${playback.pausesAtBookmarks ? "pauses" : "does not pause"} at bookmarks.`);
}

function promptRound() {
  const text = prompt("Go to round");
  if (text !== null) seekRound(text);
}

// Input

const stepFrames = (count) => seekFrame(playback.index + count);
const KEY_ACTIONS = {
  " ": togglePlayback,
  ArrowLeft: (event) => stepFrames(event.shiftKey ? -10 : -1),
  ArrowRight: (event) => stepFrames(event.shiftKey ? 10 : 1),
  PageUp: () => stepFrames(-10),
  PageDown: () => stepFrames(10),
  Home: () => seekFrame(0),
  End: () => seekFrame(frames.length - 1),
  r: reversePlayback,
  a: () => setSpeedFactor(1),
  p: toggleBookmarkPauses,
  g: promptRound,
  "'": () => getElement("bookmarks").querySelector("a")?.focus(),
};
for (const key of "<,") KEY_ACTIONS[key] = () => setSpeedFactor(playback.speedFactor / 2);
for (const key of ">.") KEY_ACTIONS[key] = () => setSpeedFactor(playback.speedFactor * 2);
for (let digit = 0; digit < 10; digit++) {
  KEY_ACTIONS[digit] = () => seekFrame(findFrameIndex(firstRound + ((lastRound - firstRound) * digit) / 10));
}

function followLocationHash() {
  const text = new URLSearchParams(location.hash.slice(1)).get("round");
  if (text !== null) seekRound(text);
}

function addBookmark([round, note]) {
  const [item, link, label] = ["li", "a", "b"].map((tag) => document.createElement(tag));
  label.textContent = formatRound(round);
  link.href = `#round=${round}`;
  link.append(label, note);
  link.addEventListener("click", (event) => {
    event.preventDefault();
    seekFrame(findFrameIndex(round));
    canvas.scrollIntoView({ block: "nearest" });
  });
  item.append(link);
  getElement("bookmarks").append(item);
  getElement("ticks").append(new Option("", findFrameIndex(round)));
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || !KEY_ACTIONS[event.key]) return;
  event.preventDefault();
  KEY_ACTIONS[event.key](event);
});
// Firefox clicks a focused button when the space key is released.
addEventListener("keyup", (event) => event.key === " " && event.preventDefault());
addEventListener("hashchange", followLocationHash);
addEventListener("resize", drawScreen);
getElement("play").addEventListener("click", togglePlayback);
getElement("previous").addEventListener("click", () => stepFrames(-1));
getElement("next").addEventListener("click", () => stepFrames(1));
scrubber.addEventListener("input", () => seekFrame(scrubber.valueAsNumber));

document.body.style.setProperty("--aspect-ratio", (replay.columnCount * cellWidth) / (frames[0].rows.length * cellHeight));
scrubber.max = frames.length - 1;
bookmarks.forEach(addBookmark);
showFrame(0);
followLocationHash();
