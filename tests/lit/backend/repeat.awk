function numbered(i, line) {
  line = substr($0, 7)
  gsub("N", i, line)
  gsub("M", i + 1, line)
  print line
}
/^;each/ { for (i = 0; i < n; ++i) numbered(i); next }
/^;last/ { numbered(n); next }
{ print }
