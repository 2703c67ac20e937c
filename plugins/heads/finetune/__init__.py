"""The `finetune` head, which trains a classifier with the encoder's top blocks, as Rancourt, Maupomé & Meurs do."""
