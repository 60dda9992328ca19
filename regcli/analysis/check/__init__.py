"""Is the feed sound, and does a saved model still hold on its rows?"""
