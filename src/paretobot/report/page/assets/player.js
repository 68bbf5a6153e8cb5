// The chosen solution, and a pinned one beside it, playing to one clock.

/** For each kind of scene in scenes/: how it is painted, and whether its camera turns. */
const SCENES = { arena: { paint: drawArena }, body: { paint: drawBody, turns: true }, none: { paint: drawSignals } };
const SECONDS_AT_END = 1;
const STEPS_A_SECOND = 30;

const note = (text) => element("p", { className: "note" }, text);
const part = (title, ...children) => element("div", {}, element("h3", {}, title), ...children);

class Player {
  pinned = null;
  chosen = null;
  panels = [];
  shared = [];
  /** The solution that the reader is steering, if any. */
  drive = null;
  time = 0;
  trial = 0;
  orbit = new Orbit(-0.96, 0.38);

  constructor(data) {
    this.commands = data.commands;
    this.front = new Front(data, (point) => this.choose(point));
    this.setPaused(matchMedia("(prefers-reduced-motion: reduce)").matches);
    byId("pause").onclick = () => this.setPaused(!this.paused);
    byId("scrub").oninput = ({ target }) => {
      this.time = target.valueAsNumber * this.seconds;
      this.setPaused(true);
    };
    byId("trial").onchange = ({ target }) => {
      this.trial = target.selectedIndex;
      this.arrange();
    };
    // While a robot is driven, the keys are its own wherever the focus is, except in a field.
    const steer = (event) => {
      if (!this.drive || (event.type === "keydown" && event.target.matches("input, select"))) return;
      if (event.type === "keydown" && event.key === "Escape") this.toggleDriving(this.chosen);
      else this.drive.onKey(event);
    };
    for (const type of ["keydown", "keyup"]) addEventListener(type, steer, { capture: true });
    addEventListener("blur", () => this.drive?.held.clear());
    new ResizeObserver(() => this.draw()).observe(byId("panels"));
    let before = performance.now();
    const tick = (now) => {
      if (this.drive) {
        this.drive.advance(clamp((now - before) / 1000, 0, 0.25));
        this.drive.draw();
      } else if (!this.paused) {
        const speed = byId("speed").value * (this.unit === "steps" ? STEPS_A_SECOND : 1);
        this.time += clamp((now - before) / 1000, 0, 0.25) * speed;
        if (this.time > this.seconds + SECONDS_AT_END * speed) this.time = 0;
        this.draw();
      }
      before = now;
      requestAnimationFrame(tick);
    };
    requestAnimationFrame(tick);
  }

  get seconds() {
    return Math.max(0, ...this.panels.map(({ trial }) => trial?.seconds ?? 0));
  }

  setPaused(paused) {
    this.paused = paused;
    byId("pause").textContent = paused ? "Play" : "Pause";
    this.draw();
  }

  async choose(point) {
    this.wanted = point;
    const number = this.front.clips.get(point);
    const clip = number === undefined ? null : await unpack(`clip-${number}`);
    if (clip) {
      clip.scene = await this.unpackShared(clip.scene);
      clip.painter = SCENES[clip.scene.kind];
    }
    const drive = this.drive && (await this.driveOf(clip));
    // A later click may have overtaken this one.
    if (this.wanted !== point) return;
    this.drive = drive;
    const first = !this.chosen;
    this.chosen = { point, clip };
    this.arrange();
    if (!first) byId("panels").scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  unpackShared(number) {
    return (this.shared[number] ??= unpack(`shared-${number}`));
  }

  async driveOf(clip) {
    if (!clip?.live) return null;
    return new Drive(await LiveRobot.of(await this.unpackShared(clip.live.program), clip.live), clip.scene, clip.trials[0].reach);
  }

  /** Starts steering a solution, or goes back to its recorded trials. */
  async toggleDriving(solution) {
    this.drive = this.drive ? null : await this.driveOf(solution.clip);
    if (this.drive) this.chosen = solution;
    this.arrange();
  }

  /** Builds the panels for the solutions on show, and starts them again. */
  arrange() {
    const shown = this.pinned && !this.drive && this.pinned.point !== this.chosen.point ? [this.pinned, this.chosen] : [this.chosen];
    const clip = shown.findLast(({ clip }) => clip)?.clip;
    const names = clip?.trials.map(({ outcome }, index) => `trial ${index}${shown.length > 1 ? "" : `: ${outcome}`}`) ?? [];
    if (this.trial >= names.length) this.trial = 0;
    fillSelect(byId("trial"), names, this.trial).hidden = names.length < 2;
    if (clip?.trialCount > names.length) {
      byId("trial").append(element("option", { disabled: true }, `${clip.trialCount - names.length} more are left out`));
    }
    this.panels = shown.map((solution, index) => this.panelOf(solution, shown.length > 1 && "AB"[index]));
    this.unit = clip?.unit;
    byId("transport").hidden = !clip || Boolean(this.drive);
    byId("explorer").classList.toggle("pair", shown.length > 1);
    byId("panels").replaceChildren(...this.panels.map(({ panel }) => panel));
    byId("details").replaceChildren(...this.panels.map(({ details }) => details));
    this.front.marked = shown.map(({ point }) => point);
    this.front.drawMarks();
    this.time = 0;
    this.draw();
    this.drive?.canvas.focus({ preventScroll: true });
  }

  panelOf(solution, letter) {
    const { point, clip } = solution;
    const id = this.front.idOf(point);
    const trial = clip?.trials[Math.min(this.trial, clip.trials.length - 1)];
    const [canvas, footfalls] = [element("canvas", { role: "img", ariaLabel: `Solution ${id} playing` }), element("canvas")];
    if (clip?.painter.turns) this.addOrbit(canvas);
    const heading = (text) => element("h2", {}, letter && element("span", { className: "badge" }, letter), text);
    const pinned = this.pinned?.point === point;
    const pin = element("button", { className: "pin", ariaPressed: String(pinned) }, pinned ? "Unpin" : letter ? "Pin" : "Pin to compare");
    pin.onclick = () => {
      this.pinned = pinned ? null : solution;
      this.arrange();
    };
    const { drive } = this;
    const steer = clip?.live && element("button", { className: "drive", ariaPressed: String(Boolean(drive)) }, drive ? "Stop driving" : "Drive it");
    if (steer) steer.onclick = () => this.toggleDriving(solution);
    const scores = this.front.describe(point).map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value)));
    const panel = element(
      "div",
      { className: "panel" },
      element("div", { className: "bar" }, heading(id), steer, !drive && pin),
      pinned && !letter && !drive && note("Now click another point to watch the two side by side."),
      element("div", { className: "screen" }, ...(drive ? [drive.canvas, drive.pad] : [clip ? canvas : this.apology(point)])),
      drive && note("The arrow keys or the pad steer, and A and D step sideways. Click beside the robot to shove it."),
      element("dl", { className: "scores" }, ...scores),
    );
    const parts = [clip?.network && networkPart(clip.network, clip.robots), ...(trial?.gait ? gaitParts(trial.gait, footfalls) : []), this.commandPart(id)];
    const details = element("section", { className: "card detail" }, heading(`Solution ${id}`), element("div", { className: "parts" }, ...parts));
    return { clip, trial, canvas, footfalls, panel, details };
  }

  addOrbit(canvas) {
    canvas.style.cursor = "grab";
    onPointer(canvas, {
      drag: (across, down) => (this.orbit.turn(across, down), this.draw()),
      pinch: (factor) => (this.orbit.magnify(factor), this.draw()),
    });
  }

  apology(point) {
    const onclick = () => this.choose(this.front.nearestPlaying(point));
    return element(
      "div",
      {},
      element("p", {}, "This page holds no playback of this solution. The commands below replay it."),
      this.front.clips.size && element("button", { onclick }, "Play the nearest that it holds"),
    );
  }

  commandPart(id) {
    const rows = this.commands.flatMap(({ about, parts }) => {
      const text = element("pre", {}, parts.join(id));
      const copy = () => {
        getSelection().selectAllChildren(text);
        // Where the clipboard is refused, the text is at least selected.
        navigator.clipboard?.writeText(text.textContent).catch(() => {});
      };
      return [note(about), element("div", { className: "command" }, text, element("button", { onclick: copy }, "Copy"))];
    });
    return part("Take it further", ...rows);
  }

  draw() {
    const time = Math.min(this.time, this.seconds);
    for (const { clip, trial, canvas, footfalls } of this.panels.filter(({ clip }) => clip)) {
      const own = Math.min(time, trial.seconds);
      if (canvas.isConnected) clip.painter.paint(new Pen(canvas), clip, trial, own, this.orbit);
      if (footfalls.isConnected) drawFootfalls(new Pen(footfalls), trial, own);
    }
    byId("scrub").value = time / (this.seconds || 1);
    byId("clock").value = `${[time, this.seconds].map((t) => t.toFixed(this.unit === "s" ? 1 : 0)).join(" / ")} ${this.unit}`;
  }
}
