"""From examples to tokens: templates, label words, chat frames and the model's window."""
