"""All that knows the insides of Numba or LLVM. No arithmetic of either model is here."""
