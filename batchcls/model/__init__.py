"""The model file, text to ids, and the Classifier: Arrow in, Arrow out."""
