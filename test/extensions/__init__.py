"""gpuagg beside extensions that plan or store tables themselves."""
