"""Forward kinematics, Jacobians and damped least squares."""
