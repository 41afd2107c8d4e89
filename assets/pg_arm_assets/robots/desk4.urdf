<?xml version="1.0"?>
<!-- A four-joint desk arm of primitive shapes, with half a metre of reach. -->
<robot name="desk4">
  <material name="shell"><color rgba="0.92 0.92 0.9 1"/></material>
  <material name="accent"><color rgba="0.16 0.42 0.75 1"/></material>

  <link name="base">
    <inertial>
      <origin xyz="0 0 0.025"/>
      <mass value="1.0"/>
      <inertia ixx="0.0011" ixy="0" ixz="0" iyy="0.0011" iyz="0" izz="0.0018"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.025"/>
      <geometry><cylinder radius="0.06" length="0.05"/></geometry>
      <material name="accent"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.025"/>
      <geometry><cylinder radius="0.06" length="0.05"/></geometry>
    </collision>
  </link>

  <link name="turret">
    <inertial>
      <origin xyz="0 0 0.035"/>
      <mass value="0.4"/>
      <inertia ixx="0.00029" ixy="0" ixz="0" iyy="0.00029" iyz="0" izz="0.00025"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.035"/>
      <geometry><cylinder radius="0.035" length="0.07"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.035"/>
      <geometry><cylinder radius="0.035" length="0.07"/></geometry>
    </collision>
  </link>

  <link name="upper_arm">
    <inertial>
      <origin xyz="0 0 0.1"/>
      <mass value="0.35"/>
      <inertia ixx="0.0012" ixy="0" ixz="0" iyy="0.0012" iyz="0" izz="9.3e-05"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.1"/>
      <geometry><box size="0.04 0.04 0.2"/></geometry>
      <material name="accent"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.1"/>
      <geometry><box size="0.04 0.04 0.2"/></geometry>
    </collision>
  </link>

  <link name="forearm">
    <inertial>
      <origin xyz="0 0 0.09"/>
      <mass value="0.25"/>
      <inertia ixx="0.00069" ixy="0" ixz="0" iyy="0.00069" iyz="0" izz="3.7e-05"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.09"/>
      <geometry><box size="0.03 0.03 0.18"/></geometry>
      <material name="shell"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.09"/>
      <geometry><box size="0.03 0.03 0.18"/></geometry>
    </collision>
  </link>

  <link name="hand">
    <inertial>
      <origin xyz="0 0 0.04"/>
      <mass value="0.08"/>
      <inertia ixx="4.6e-05" ixy="0" ixz="0" iyy="4.6e-05" iyz="0" izz="5.8e-06"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.04"/>
      <geometry><cylinder radius="0.012" length="0.08"/></geometry>
      <material name="accent"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.04"/>
      <geometry><cylinder radius="0.012" length="0.08"/></geometry>
    </collision>
  </link>

  <link name="tool"/>

  <joint name="waist" type="revolute">
    <parent link="base"/>
    <child link="turret"/>
    <origin xyz="0 0 0.05"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.0" upper="3.0" effort="6" velocity="3.0"/>
  </joint>

  <joint name="shoulder" type="revolute">
    <parent link="turret"/>
    <child link="upper_arm"/>
    <origin xyz="0 0 0.07"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.9" upper="1.9" effort="8" velocity="3.0"/>
  </joint>

  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/>
    <child link="forearm"/>
    <origin xyz="0 0 0.2"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.5" upper="2.5" effort="5" velocity="3.0"/>
  </joint>

  <joint name="wrist" type="revolute">
    <parent link="forearm"/>
    <child link="hand"/>
    <origin xyz="0 0 0.18"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.0" upper="2.0" effort="2" velocity="3.0"/>
  </joint>

  <joint name="tool_mount" type="fixed">
    <parent link="hand"/>
    <child link="tool"/>
    <origin xyz="0 0 0.08"/>
  </joint>
</robot>
