// The ground of a scene: a level floor, or terrain.

/** How much a slope away from the sun darkens the ground. */
const RELIEF = 12;

/** The point of the ground that is straight under another. */
function under({ floor, terrain }, [x, y]) {
  if (!terrain) return [x, y, floor];
  const { heights, spacing } = terrain;
  const [column, row] = [Math.floor(x / spacing), Math.floor(y / spacing)];
  const [across, up] = [x / spacing - column, y / spacing - row];
  const along = (line) => line.at(column % line.length) * (1 - across) + line.at((column + 1) % line.length) * across;
  return [x, y, floor + along(heights.at(row % heights.length)) * (1 - up) + along(heights.at((row + 1) % heights.length)) * up];
}

/** The side of a chequerboard's squares that suits the robot, in metres. */
function tileOf({ terrain }, robotSize) {
  return terrain ? terrain.spacing * Math.max(Math.round(robotSize / 2.5 / terrain.spacing), 1) : roundStep(robotSize / 2.5);
}

/** The squares of a chequerboard that fades with distance, each with the opacity of its colour. */
function* squaresOf(scene, [x, y], tile, radius) {
  const parts = scene.terrain ? Math.min(Math.round(tile / scene.terrain.spacing), 3) : 1;
  const side = tile / parts;
  for (let i = Math.floor((x - radius) / side); i * side < x + radius; i++) {
    for (let j = Math.floor((y - radius) / side); j * side < y + radius; j++) {
      const strength = 1 - Math.hypot((i + 0.5) * side - x, (j + 0.5) * side - y) / radius;
      const dark = (Math.floor(i / parts) + Math.floor(j / parts)) % 2 === 0;
      if (strength <= 0 || !(dark || scene.terrain)) continue;
      const corners = [[i, j], [i + 1, j], [i + 1, j + 1], [i, j + 1]].map(([a, b]) => under(scene, [a * side, b * side]));
      const normal = cross(minus(corners[2], corners[0]), minus(corners[3], corners[1]));
      const shade = (SUN[2] - dot(normal, SUN) / Math.hypot(...normal)) * RELIEF;
      yield { corners, normal, opacity: scene.terrain ? clamp((strength * (1.2 + 0.5 * dark + shade)) / 4.5, 0, 1) : strength };
    }
  }
}
