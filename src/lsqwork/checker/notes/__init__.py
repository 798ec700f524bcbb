"""The passes that only lecture notes need: sentences to context, and an outline to sections."""
