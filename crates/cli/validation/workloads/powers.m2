-- Expands powers of a polynomial, and keeps their terms in a table.
R = QQ[x, y, z];
kept = new MutableHashTable;
for n from 1 to 30 do kept#(n % 8) = apply(terms (x + 2 * y + z + 1)^n, exponents);
exit 0
