"""From a trained model to a module for the board, or a C header."""
