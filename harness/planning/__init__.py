"""Turns what a user asks for into a plan that can work. No model is loaded here."""
