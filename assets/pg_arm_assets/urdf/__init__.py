"""Reading a URDF into a description, and writing one."""
