// Steering a solution live. The physics and the controller are the search's own, as WebAssembly: see tasks/mujoco/live.py.

/** For each key, the command that it moves, and which way. */
const KEYS = { ArrowUp: [0, 1], ArrowDown: [0, -1], ArrowLeft: [2, 1], ArrowRight: [2, -1], KeyA: [1, 1], KeyD: [1, -1] };
const WASM_PAGE = 65536;
const SECONDS_FALLEN = 1.5;
const TRAIL_STEPS = 1500;

/** One robot, which takes a control step whenever it is told to. */
class LiveRobot {
  static async of(program, own) {
    const memory = new WebAssembly.Memory({ initial: Math.ceil(program.size / WASM_PAGE) });
    const env = { __linear_memory: memory, __stack_pointer: new WebAssembly.Global({ value: "i32", mutable: true }, program.arguments) };
    const { instance } = await WebAssembly.instantiate(program.code, { env });
    const robot = Object.assign(new LiveRobot(), { program, own, buffer: memory.buffer, kernel: instance.exports.kernel });
    robot.restart();
    return robot;
  }

  restart() {
    const bytes = new Uint8Array(this.buffer).fill(0, this.program.arguments);
    for (const [address, contents] of [...this.program.contents, ...this.own.contents]) bytes.set(contents, address);
  }

  numbers(name, count = 1) {
    return new Float32Array(this.buffer, this.program.addresses[name], count);
  }

  /** Afterwards, its numbers are those at the start of that step. */
  step(command) {
    this.numbers("command", 3).set(command);
    this.kernel(this.program.arguments, this.program.workspace, 0);
  }

  /** In the next step, along a unit vector over the ground. */
  shove([x, y]) {
    this.numbers("push", 3).set([this.numbers("step")[0] + 1, x * this.program.push, y * this.program.push]);
  }

  get running() {
    return this.numbers("running")[0] > 0;
  }

  /** Of each body but the world. */
  get poses() {
    const { bodies } = this.program;
    const [positions, quaternions] = [this.numbers("positions", 3 * bodies), this.numbers("quaternions", 4 * bodies)];
    return Array.from({ length: bodies - 1 }, (_, index) => {
      const [w, ...axis] = quaternions.subarray(4 * index + 4, 4 * index + 8);
      return { position: [...positions.subarray(3 * index + 3, 3 * index + 6)], w, axis };
    });
  }
}

/** A robot with its keys, its thumb pad and a camera that follows from behind. */
class Drive {
  held = new Set();
  thumb = [0, 0, 0];
  owed = 0;
  orbit = Object.assign(new Orbit(Math.PI - 0.5, 0.38), { zoom: 0.55 });

  constructor(robot, scene, reach) {
    Object.assign(this, { robot, scene, reach });
    this.start();
    this.canvas = element("canvas", { tabIndex: 0, role: "application", ariaLabel: "The robot. The arrow keys steer it." });
    onPointer(this.canvas, {
      tap: (place) => this.shoveFrom(place),
      drag: (across, down) => this.orbit.turn(across, down),
      pinch: (factor) => this.orbit.magnify(factor),
    });
    this.pad = this.thumbPad();
  }

  start() {
    this.robot.restart();
    this.robot.step([0, 0, 0]);
    this.target = this.lookedAt();
    this.bearing = this.heading();
    this.path = [];
    this.fallen = 0;
  }

  onKey(event) {
    if (!KEYS[event.code] || (event.type === "keydown" && (event.ctrlKey || event.metaKey || event.altKey))) return;
    event.preventDefault();
    event.stopPropagation();
    this.held[event.type === "keydown" ? "add" : "delete"](event.code);
  }

  thumbPad() {
    const knob = element("i");
    const pad = element("span", { className: "pad", ariaHidden: "true" }, knob);
    const put = (x, y) => {
      this.thumb = [-y, 0, -x];
      knob.style.translate = `${x * 75}% ${y * 75}%`;
    };
    const follow = ({ offsetX, offsetY }) => put(...[offsetX, offsetY].map((at) => clamp((at / pad.clientWidth - 0.5) * 2.5, -1, 1)));
    pad.onpointerdown = (event) => (event.preventDefault(), pad.setPointerCapture(event.pointerId), follow(event));
    pad.onpointermove = (event) => pad.hasPointerCapture(event.pointerId) && follow(event);
    pad.onlostpointercapture = () => put(0, 0);
    return pad;
  }

  /** Forward, sideways and turning. */
  get command() {
    const stick = [...this.thumb];
    for (const key of this.held) stick[KEYS[key][0]] += KEYS[key][1];
    return stick.map((part, i) => clamp(part, -1, 1) * this.robot.program.tops[i]);
  }

  heading() {
    const [x, y] = this.robot.numbers("heading", 2);
    return Math.atan2(y, x);
  }

  lookedAt() {
    const base = this.robot.poses[this.scene.base].position;
    return [base[0], base[1], 0.65 * base[2] + 0.35 * under(this.scene, base)[2]];
  }

  /** Away from a point of the picture, whose middle is the robot. */
  shoveFrom([x, y]) {
    const [across, down] = [x - this.canvas.clientWidth / 2, y - this.canvas.clientHeight / 2];
    const angle = this.bearing + this.orbit.azimuth + Math.atan2(across, down) + Math.PI;
    this.robot.shove([Math.cos(angle), Math.sin(angle)]);
    this.shoved = { angle, left: 0.4 };
  }

  advance(seconds) {
    const { robot } = this;
    const { period } = robot.program;
    if (this.shoved && (this.shoved.left -= seconds) < 0) this.shoved = null;
    if (!robot.running && (this.fallen += seconds) > SECONDS_FALLEN) this.start();
    for (this.owed += seconds; this.owed >= period; this.owed -= period) {
      if (!robot.running) continue;
      robot.step(this.command);
      const [wanted, turn] = [this.lookedAt(), this.heading() - this.bearing];
      this.target = this.target.map((part, i) => part + (wanted[i] - part) * Math.min(period / 0.15, 1));
      this.bearing += Math.atan2(Math.sin(turn), Math.cos(turn)) * Math.min(period / 0.8, 1);
      this.path.push(under(this.scene, wanted));
      if (this.path.length > TRAIL_STEPS) this.path.shift();
    }
  }

  draw() {
    const { robot, scene, reach, target, path, command } = this;
    const pen = new Pen(this.canvas);
    const orbit = Object.assign(new Orbit(), this.orbit, { azimuth: this.bearing + this.orbit.azimuth });
    const heading = [...robot.numbers("heading", 2)];
    paintBody(pen, scene, orbit, { poses: robot.poses, reach, target, path, command, heading, shove: this.shoved?.angle });
    if (!robot.running) pen.text(robot.numbers("touched")[0] ? "its links touched" : "it fell", [pen.width / 2, 40], "center", COLOURS.ink);
  }
}
