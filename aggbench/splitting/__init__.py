"""From a dataset to the training and test arrays of each split."""
