"""MuJoCo's equations of motion for one jointed robot on the ground, written to be traced into lanes.

MuJoCo compiles the model, and its manual's chapter "Computation" is the specification. `step` calls the stages:

    kinematics    where each body is, and how it moves
    ground        contacts with the ground, which is level or a `terrain`
    links         contacts between links: `bounds` finds near bodies, `capsules` their contacts, `parting` any others
    dynamics      inertias and the forces that need no solver, with `actuators` and `fluid`
    joints        limits, dry friction and equalities as constraints; `contacts` has the friction cones
    solver        the acceleration, by Newton's method over `articulated` and `coupling`
    integrators   the next state

`coverage` says which models this holds for. Nothing here knows of controllers, trials or scores.
"""
