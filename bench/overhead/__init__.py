"""What gpuagg costs the statements that it cannot speed up."""
