"""From what a user asks for to a plan that can work. No model is loaded here."""
