<mujoco model="arm">
  <!-- A desktop arm of 0.6 m, with a turning base and three joints in one plane. -->
  <compiler angle="radian"/>
  <option integrator="implicitfast"/>
  <default>
    <joint axis="0 1 0" range="-2 2" armature="0.01" actuatorfrcrange="-10 10"/>
    <geom type="capsule" size="0.02" density="600"/>
    <position kp="60" kv="3" inheritrange="1"/>
  </default>
  <worldbody>
    <body name="stand">
      <geom type="cylinder" size="0.06 0.03" pos="0 0 0.03"/>
      <body name="turret" pos="0 0 0.08">
        <joint name="swivel" axis="0 0 1"/>
        <geom type="cylinder" size="0.035 0.015"/>
        <body name="upper arm" pos="0 0 0.04" euler="0 0.2 0">
          <joint name="shoulder"/>
          <geom fromto="0 0 0.01 0 0 0.25"/>
          <body name="forearm" pos="0 0 0.25" euler="0 1.1 0">
            <joint name="elbow"/>
            <geom fromto="0 0 0 0 0 0.22" size="0.017"/>
            <body name="hand" pos="0 0 0.22" euler="0 0.4 0">
              <joint name="wrist"/>
              <geom fromto="0 0 0 0 0 0.1" size="0.012"/>
              <site name="fingertip" pos="0 0 0.11"/>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position name="swivel" joint="swivel"/>
    <position name="shoulder" joint="shoulder"/>
    <position name="elbow" joint="elbow"/>
    <position name="wrist" joint="wrist"/>
  </actuator>
</mujoco>
