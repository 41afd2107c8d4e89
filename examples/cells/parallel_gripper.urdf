<?xml version="1.0"?>
<!-- A parallel gripper of 0.9 kg. It opens to 80 mm, and its tool point is 150 mm from the flange. -->
<robot name="parallel_gripper">
  <material name="housing"><color rgba="0.2 0.22 0.25 1"/></material>
  <material name="finger"><color rgba="0.75 0.77 0.8 1"/></material>

  <link name="gripper_body">
    <inertial>
      <origin xyz="0 0 0.045"/>
      <mass value="0.8"/>
      <inertia ixx="0.0011" iyy="0.0008" izz="0.0008" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.025"/>
      <geometry><cylinder radius="0.035" length="0.05"/></geometry>
      <material name="housing"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.07"/>
      <geometry><box size="0.05 0.11 0.04"/></geometry>
      <material name="housing"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.025"/>
      <geometry><cylinder radius="0.035" length="0.05"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0.07"/>
      <geometry><box size="0.05 0.11 0.04"/></geometry>
    </collision>
  </link>

  <link name="left_finger">
    <inertial>
      <origin xyz="0 0.005 0.035"/>
      <mass value="0.05"/>
      <inertia ixx="0.00002" iyy="0.000022" izz="0.000002" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0.005 0.035"/>
      <geometry><box size="0.02 0.01 0.07"/></geometry>
      <material name="finger"/>
    </visual>
    <collision>
      <origin xyz="0 0.005 0.035"/>
      <geometry><box size="0.02 0.01 0.07"/></geometry>
    </collision>
  </link>
  <joint name="left_finger_joint" type="prismatic">
    <parent link="gripper_body"/>
    <child link="left_finger"/>
    <origin xyz="0 0 0.09"/>
    <axis xyz="0 1 0"/>
    <limit lower="0" upper="0.04" effort="60" velocity="0.1"/>
  </joint>

  <link name="right_finger">
    <inertial>
      <origin xyz="0 -0.005 0.035"/>
      <mass value="0.05"/>
      <inertia ixx="0.00002" iyy="0.000022" izz="0.000002" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 -0.005 0.035"/>
      <geometry><box size="0.02 0.01 0.07"/></geometry>
      <material name="finger"/>
    </visual>
    <collision>
      <origin xyz="0 -0.005 0.035"/>
      <geometry><box size="0.02 0.01 0.07"/></geometry>
    </collision>
  </link>
  <joint name="right_finger_joint" type="prismatic">
    <parent link="gripper_body"/>
    <child link="right_finger"/>
    <origin xyz="0 0 0.09"/>
    <axis xyz="0 -1 0"/>
    <limit lower="0" upper="0.04" effort="60" velocity="0.1"/>
    <mimic joint="left_finger_joint"/>
  </joint>

  <link name="tcp"/>
  <joint name="tcp_joint" type="fixed">
    <parent link="gripper_body"/>
    <child link="tcp"/>
    <origin xyz="0 0 0.15"/>
  </joint>
</robot>
