"""`outsample volatility`: how much will it move?"""
