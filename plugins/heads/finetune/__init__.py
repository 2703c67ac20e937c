"""The fine-tuned classifier of Rancourt, Maupomé & Meurs."""
