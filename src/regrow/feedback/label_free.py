from regrow.feedback.strategy import Strategy


class PseudoLabels(Strategy):
    pass


class SecondOpinion(Strategy):
    pass
