// A jointed robot, from a camera that follows it.

const SUN = [0.351, -0.251, 0.902];
// In robots' sizes.
const [CAMERA_DISTANCE, GROUND_RADIUS, NEAR] = [2.6, 4.5, 0.2];

function drawBody(pen, { scene }, trial, time, orbit) {
  const frame = time / trial.period;
  const [xs, ys] = trial.poses.features.slice(7 * scene.base);
  const path = Array.from(xs.subarray(0, frame + 1), (x, index) => under(scene, [x, ys[index]]));
  const [command, heading, goal] = [trial.command, trial.facing, trial.target].map((track) => track?.at(Math.floor(frame)));
  const poses = posesAt(trial.poses, frame);
  paintBody(pen, scene, orbit, { poses, reach: trial.reach, target: trial.camera.at(frame), path, command, heading, goal });

  const travelled = Math.hypot(path.at(-1)[0] - xs[0], path.at(-1)[1] - ys[0]).toFixed(2);
  const wide = pen.width > 300;
  const squares = wide ? `; squares of ${short(tileOf(scene, trial.reach))} m` : "";
  pen.text(`${travelled} m from the start${squares}`, [10, pen.height - 13], "left");
  if (pen.width > (command ? 440 : 300)) pen.text("drag to turn", [pen.width - 10, 14], "right");
  if (trial.stopped) pen.text(trial.outcome, [10, command ? 32 : 14], "left");
}

/** One moment. The camera looks at `target`, from as far as suits a robot of the size `reach`. */
function paintBody(pen, scene, orbit, { poses, reach, target, path, command, heading, goal, shove }) {
  const [right, down, ahead] = orbit.axes();
  const eye = target.map((part, i) => part - (ahead[i] * CAMERA_DISTANCE * reach) / orbit.zoom);
  const focal = 1.9 * Math.min(pen.height, pen.width * 0.85);
  const seen = (point) => {
    const away = minus(point, eye);
    return [dot(away, right), dot(away, down), dot(away, ahead)];
  };
  const pixels = (polygon) =>
    clipped(polygon.map(seen), NEAR * reach).map(([x, y, depth]) => [
      pen.width / 2 + (x / depth) * focal,
      pen.height / 2 + (y / depth) * focal,
      1 / depth,
    ]);

  for (const { corners, normal, opacity } of squaresOf(scene, target, tileOf(scene, reach), GROUND_RADIUS * reach)) {
    if (dot(normal, minus(corners[0], eye)) < 0) pen.line(pixels(corners), null, 0, faded(scene.terrain ? COLOURS.soft : COLOURS.tile, opacity));
  }
  const faces = facesOf(scene, poses);
  const facing = faces.filter(({ corners, normal }) => dot(normal, minus(corners[0], eye)) < 0);
  const shade = ({ normal, colour }) =>
    colour.map((part) => Math.round(part * (0.62 + 0.34 * dot(normal, SUN) - 0.16 * dot(normal, ahead))));
  // Scenery goes under the robot, so that it never hides it.
  const depth = ({ corners }) => corners.reduce((sum, corner) => sum + dot(corner, ahead), 0);
  for (const face of facing.filter(({ robot }) => !robot).sort((a, b) => depth(b) - depth(a))) {
    pen.line(pixels(face.corners), `rgb(${shade(face)})`, 0.7, `rgb(${shade(face)})`);
  }

  const stroke = (points, colour, width) => pen.lines(points.slice(1).map((end, i) => pixels([points[i], end])), colour, width);
  const mark = (point, ...style) => pixels([point]).forEach((place) => pen.disc(place, ...style));
  stroke(path, COLOURS.palette[4], 1.5);

  const shadowOf = (point) => under(scene, point.map((part, i) => part - ((point[2] - under(scene, point)[2]) * SUN[i]) / SUN[2]));
  const lit = faces.filter(({ robot, normal }) => robot && dot(normal, SUN) > 0);
  pen.lines(lit.map(({ corners }) => pixels(corners.map(shadowOf))), null, 0, faded(COLOURS.shadow, 0.3));
  const base = poses[scene.base].position;
  if (command) {
    const way = wayTold(base, heading, command).map((point) => under(scene, point));
    stroke(way, COLOURS.told, 3);
    mark(way.at(-1), 4, COLOURS.told);
    const [forward, sideways, turning] = command.map((part) => (part > -0.005 ? "+" : "−") + Math.abs(part).toFixed(2));
    pen.text(`told: ${forward} m/s ahead, ${sideways} m/s left, ${turning} rad/s`, [10, 14], "left");
  }
  const solids = facing.filter(({ robot }) => robot).map((face) => ({ corners: pixels(face.corners), colour: shade(face) }));
  drawSolids(pen, solids.filter(({ corners }) => corners.length === 3));
  if (goal) mark(goal, 6, null, COLOURS.told, 2);
  if (shove !== undefined) {
    const behind = (angle, far) => [base[0] - Math.cos(angle) * far * reach, base[1] - Math.sin(angle) * far * reach, base[2]];
    for (const [aside, far] of [[0, 0.7], [0.15, 0.4], [-0.15, 0.4]]) stroke([behind(shove, 0.3), behind(shove + aside, far)], COLOURS.ink, 3);
  }
}

/** Where a command would take the robot in the next second. */
function wayTold([x, y], heading, [forward, sideways, turning]) {
  const way = [[x, y]];
  for (let i = 0; i < 10; i++) {
    const angle = Math.atan2(heading[1], heading[0]) + (turning * i) / 9;
    x += (forward * Math.cos(angle) - sideways * Math.sin(angle)) / 10;
    y += (forward * Math.sin(angle) + sideways * Math.cos(angle)) / 10;
    way.push([x, y]);
  }
  return way;
}

/** Each body's position and unit quaternion. A quaternion and its negative are one rotation, so they may jump. */
function posesAt(track, frame) {
  const [before, after] = [track.at(Math.floor(frame)), track.at(Math.ceil(frame))];
  return Array.from({ length: before.length / 7 }, (_, body) => {
    const [from, to] = [before, after].map((row) => row.slice(7 * body, 7 * body + 7));
    const sign = from[3] * to[3] + dot(from.slice(4), to.slice(4)) < 0 ? -1 : 1;
    const pose = from.map((part, i) => part + ((i < 3 ? to[i] : sign * to[i]) - part) * (frame % 1));
    const length = Math.hypot(...pose.slice(3)) || 1;
    return { position: pose.slice(0, 3), w: pose[3] / length, axis: pose.slice(4).map((part) => part / length) };
  });
}

function facesOf(scene, poses) {
  return scene.shapes.flatMap(({ body, role, vertices, faces }) => {
    const { position, w, axis } = poses[body] ?? { position: [0, 0, 0], w: 1, axis: [0, 0, 0] };
    const placed = vertices.map((vertex) => {
      const once = cross(axis, vertex);
      const twice = cross(axis, once);
      return vertex.map((part, i) => position[i] + part + 2 * (w * once[i] + twice[i]));
    });
    const colour = [1, 3, 5].map((at) => parseInt(COLOURS.roles[role].slice(at, at + 2), 16));
    return faces.map((face) => {
      const corners = face.map((index) => placed[index]);
      const normal = cross(minus(corners[1], corners[0]), minus(corners[2], corners[0]));
      const length = Math.hypot(...normal) || 1;
      return { corners, colour, normal: normal.map((part) => part / length), robot: role !== "scenery" };
    });
  });
}

/** The part of a polygon that is ahead of the camera. */
function clipped(polygon, near) {
  if (polygon.every((corner) => corner[2] > near)) return polygon;
  return polygon.flatMap((start, index) => {
    const end = polygon[(index + 1) % polygon.length];
    const kept = start[2] > near ? [start] : [];
    if (start[2] > near === end[2] > near) return kept;
    return [...kept, start.map((part, i) => part + (end[i] - part) * share(near, [start[2], end[2]]))];
  });
}
