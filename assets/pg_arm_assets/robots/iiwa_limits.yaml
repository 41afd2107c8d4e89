# KUKA's speeds and torques for the LBR iiwa 14 R820, where the URDF has placeholders [N·m].
joint_limits:
  lbr_iiwa_joint_1: {max_velocity: !degrees 85, max_effort: 320}
  lbr_iiwa_joint_2: {max_velocity: !degrees 85, max_effort: 320}
  lbr_iiwa_joint_3: {max_velocity: !degrees 100, max_effort: 176}
  lbr_iiwa_joint_4: {max_velocity: !degrees 75, max_effort: 176}
  lbr_iiwa_joint_5: {max_velocity: !degrees 130, max_effort: 110}
  lbr_iiwa_joint_6: {max_velocity: !degrees 135, max_effort: 40}
  lbr_iiwa_joint_7: {max_velocity: !degrees 135, max_effort: 40}
