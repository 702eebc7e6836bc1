#include "target/Driver.h"

namespace rutile::target {
namespace {

constexpr Release releases[] = {
    {450, 11000, {7, 0}}, {455, 11010, {7, 1}}, {460, 11020, {7, 2}}, {465, 11030, {7, 3}},
    {470, 11040, {7, 4}}, {495, 11050, {7, 5}}, {510, 11060, {7, 6}}, {515, 11070, {7, 7}},
    {520, 11080, {7, 8}}, {525, 12000, {8, 0}}, {530, 12010, {8, 1}}, {535, 12020, {8, 2}},
    {545, 12030, {8, 3}}, {550, 12040, {8, 4}}, {555, 12050, {8, 5}}, {560, 12060, {8, 5}},
    {565, 12070, {8, 6}}, {570, 12080, {8, 7}}, {575, 12090, {8, 8}}, {580, 13000, {9, 0}},
    {590, 13010, {9, 1}}, {595, 13020, {9, 2}}, {610, 13030, {9, 3}},
};

std::optional<Release> newestUpTo(int Release::*field, int value) {
  std::optional<Release> found;
  for (const Release &release : releases)
    if (release.*field <= value)
      found = release;
  return found;
}

} // namespace

std::optional<Release> releaseOfDriver(int driver) { return newestUpTo(&Release::driver, driver); }

std::optional<Release> releaseOfCuda(int cuda) { return newestUpTo(&Release::cuda, cuda); }

} // namespace rutile::target
