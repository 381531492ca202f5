"""From labelled examples and an encoder to a saved model."""
