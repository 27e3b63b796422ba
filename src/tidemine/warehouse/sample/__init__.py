"""ICICLES (Ganti, Lee and Ramakrishnan, 2000): a sample that tunes itself to the questions.

Picture a multiset that holds every row, and more copies of those that logged questions needed. The
sample is a uniform one of that multiset, so it may hold a row twice. Each sampled copy carries its
row's *frequency* in the multiset, and estimates weigh it by the inverse.
"""
