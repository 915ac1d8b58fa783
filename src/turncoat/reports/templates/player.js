// The page comes drawn. This only moves each attribute along its track, which has a value for every frame.
const player = document.querySelector(".player");
const control = (name) => player.querySelector(`[name=${name}]`);
const slider = control("step");
const last = Number(slider.max);
const calm = matchMedia("(prefers-reduced-motion: reduce)");

const withData = (name) =>
  Array.from(player.querySelectorAll(`[data-${name}]`), (node) => [node, JSON.parse(node.dataset[name])]);
const shapes = withData("tracks");
const captions = withData("lines");
const at = (track, frame) => track[Math.min(frame, track.length - 1)];

let time = Number(slider.value);
let request = null;

function show(wanted) {
  time = Math.min(Math.max(wanted, 0), last);
  const frame = Math.floor(time);
  const share = calm.matches ? 0 : time - frame;
  const nearest = Math.round(frame + share);
  for (const [node, tracks] of shapes) {
    for (const [name, track] of Object.entries(tracks)) {
      node.setAttribute(name, at(track, frame) + share * (at(track, frame + 1) - at(track, frame)));
    }
  }
  for (const [node, lines] of captions) node.textContent = at(lines, nearest);
  slider.value = nearest;
  player.querySelector(".clock b").textContent = nearest;
}

function setPlaying(playing) {
  cancelAnimationFrame(request);
  arrival.disconnect();
  player.classList.toggle("playing", playing);
  control("play").ariaLabel = playing ? "Pause" : "Play";
}

function seek(step) {
  setPlaying(false);
  show(Math.round(step));
}

function play() {
  setPlaying(true);
  if (time >= last) show(0);
  let before = null;
  request = requestAnimationFrame(function tick(now) {
    // A hidden tab gets no frames, and must not leap ahead when it comes back.
    const seconds = Math.min((now - (before ?? now)) / 1000, 0.25);
    before = now;
    show(time + seconds * player.dataset.pace * control("speed").value);
    if (time < last) request = requestAnimationFrame(tick);
    else setPlaying(false);
  });
}

const step = (by) => seek(Number(slider.value) + by);
const toggle = () => (player.classList.contains("playing") ? step(0) : play());

control("play").addEventListener("click", toggle);
control("back").addEventListener("click", () => step(-1));
control("forward").addEventListener("click", () => step(1));
slider.addEventListener("input", () => step(0));
addEventListener("beforeprint", () => seek(time));

const keys = {
  " ": toggle,
  ArrowLeft: () => step(-1),
  ArrowRight: () => step(1),
  Home: () => seek(0),
  End: () => seek(last),
};
// In a longer report these keys scroll, unless the player has the focus.
(document.body.classList.contains("replay") ? document : player).addEventListener("keydown", (event) => {
  const taken = event.target.matches(event.key === " " ? "button, select" : "select");
  if (!(event.key in keys) || taken || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  keys[event.key]();
});

const [begin, end] = JSON.parse(player.dataset.track);
for (const timeline of player.querySelectorAll(".timeline")) {
  const scrub = (event) => {
    const { left, width } = timeline.getBoundingClientRect();
    if (event.buttons === 1) seek((((event.clientX - left) / width - begin) / (end - begin)) * last);
  };
  timeline.addEventListener("pointerdown", scrub);
  timeline.addEventListener("pointermove", scrub);
}

const arrival = new IntersectionObserver(
  (entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    show(0);
    play();
  },
  { rootMargin: "0px 0px -25% 0px" },
);
if (!calm.matches) arrival.observe(player);
player.classList.add("live");
