// Plays an utterance, up to the end of the laugh that labelled it. A second call stops it.

function playUtterance(item) {
  const player = $("player");
  const recording = item?.dialogue?.recording;
  if (!recording || item.start == null) return;
  const utterances = [item, ...(item.absorbed ?? []).filter((part) => part.cause || part.item)];
  const clipUrl = `${recording.url}#t=${Math.max(item.start, 0)},${Math.max(...utterances.map(({ end }) => end))}`;
  if (!player.paused && player.getAttribute("src") === clipUrl) return player.pause();
  player.src = clipUrl;
  player.play().catch((error) => {
    if (error.name !== "AbortError") showNotice(`The recording ${recording.name} cannot be played.`);
  });
}
