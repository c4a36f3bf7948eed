"""What `Committee` is made of: a memory of labels, members that learn from it, and their vote.

A kernel takes a stretch of events, in order. For each it writes its answer, and then learns the
label, unless that is -1.
"""
