#include "sim/check/Checker.h"

#include "sim/Text.h"
#include "sim/check/Shadow.h"
#include "sim/exec/Worker.h"

#include <algorithm>
#include <cstring>

namespace rutile::sim {
namespace {

bool isStrong(u32 kind) { return kind == Stamp::StrongRead || kind == Stamp::StrongWrite; }
bool isRead(u32 kind) { return kind == Stamp::Read || kind == Stamp::StrongRead; }

Stamp::Kind kindOf(Access access, bool strong) {
  if (access == Access::Read)
    return strong ? Stamp::StrongRead : Stamp::Read;
  return access == Access::Send ? Stamp::InFlight : strong ? Stamp::StrongWrite : Stamp::Write;
}

/// One thread's access.
struct Event {
  Warp &warp;
  const Instr &instr;
  const Order &order;
  Place place;
  u64 size;
  Access access;
  Stamp stamp;
};

class LaunchChecker final : public Checker {
public:
  LaunchChecker(const Launch &launch, Machine &machine)
      : launch(launch), program(*launch.program), machine(machine), checks(machine.options.checks) {
  }

  void blockStarts(Block &block) override {
    if (!block.shadow)
      block.shadow = std::make_unique<BlockShadow>();
    BlockShadow &shadow = *block.shadow;
    // The pages keep their memory from block to block.
    shadow = {.pages = std::move(shadow.pages)};
    shadow.order.start(block.serial, launch.cluster.count(), block.warps.size());
    shadow.pages.resize(block.sharedEnd / ShadowPage::bytes + 1);
    for (ShadowPage &page : shadow.pages)
      page.clear();
    shadow.states.assign(launch.kernel->dynamicSharedStart, BlockShadow::Padding);
    shadow.states.resize(alignUp(block.sharedEnd, 4), BlockShadow::Unwritten);
    for (const SharedVariable &variable : launch.kernel->sharedVariables)
      std::fill_n(shadow.states.begin() + variable.offset, variable.size, BlockShadow::Unwritten);
  }

  void access(Warp &warp, const Instr &instr, unsigned lane, const Place &place, u64 size,
              Access access) override {
    if (place.space != Space::Global && place.space != Space::Shared)
      return;
    Event event = eventOf(warp, instr, place, size, access);
    event.stamp.thread = warp.thread(lane);
    if (checks.races && isStrong(event.stamp.kind))
      return synchronise(event);
    check(event);
  }

  void accessAll(Warp &warp, const Instr &instr, Mask lanes, const Place &origin,
                 const u32 *offsets, Access access) override {
    Event event = eventOf(warp, instr, origin, instr.size, access);
    if (origin.block && access == Access::Read)
      lanes &= ~addingNothing(*origin.block->shadow, event, lanes, offsets);
    unsigned repeats = 0;
    for (unsigned lane : LanesOf{lanes}) {
      // A cell remembers two readers, so more lanes that read one word add nothing, provided that
      // no lane has an order of its own with the writer.
      u64 address = origin.address + offsets[lane];
      repeats = address == event.place.address ? repeats + 1 : 1;
      if (repeats > 2 && access == Access::Read && orderedForAll)
        continue;
      event.place.address = address;
      event.stamp.thread = warp.thread(lane);
      check(event);
    }
  }

  void fence(Warp &warp, Mask lanes, Ordering ordering) override {
    if (checks.races)
      orderOf(warp).fence(warp.index, lanes, ordering);
  }

  void warpSyncs(Warp &warp, Mask members) override {
    if (checks.races)
      orderOf(warp).syncWarp(warp.index, members & warp.live, (warp.live & ~members) == 0);
  }

  void arrivesAtBarrier(Warp &warp, const Instr &instr, Mask lanes, unsigned barrier,
                        unsigned threads) override {
    BlockShadow &shadow = *warp.block.shadow;
    if (threads != 0) {
      if (checks.races)
        shadow.barriers[barrier].join(share(warp, lanes));
      return;
    }
    Sighting here{program.siteOf(instr), warp.thread(*LanesOf{lanes})};
    std::optional<Sighting> &first = shadow.firstAtBarrier[barrier];
    if (!first)
      first = here;
    else if (first->site != here.site)
      reportDivergence(warp.block, *first, "another barrier is reached", here);
  }

  void barrierOpens(Block &block, unsigned barrier, unsigned threads, u32 warps) override {
    BlockShadow &shadow = *block.shadow;
    std::optional<Sighting> first = std::exchange(shadow.firstAtBarrier[barrier], {});
    Knowledge shared = std::exchange(shadow.barriers[barrier], {});
    if (first && shadow.firstExit)
      reportDivergence(block, *first, "the kernel is left without reaching it", *shadow.firstExit);
    if (threads == 0)
      return shadow.order.syncBlock();
    for (unsigned index : LanesOf{warps})
      for (const Path &path : block.warps[index].parked)
        if (path.wait == Wait::Barrier && path.barrier == barrier)
          learn(block.warps[index], path.lanes, shared);
  }

  void threadsExit(Warp &warp, const Instr &instr, Mask lanes) override {
    if (std::optional<Sighting> &first = warp.block.shadow->firstExit; !first)
      first = {program.siteOf(instr), warp.thread(*LanesOf{lanes})};
  }

  void arrivesAtCluster(Warp &warp, const Instr &instr, Mask lanes) override {
    if (checks.races && instr.ordering.release)
      clusterBarrier(warp.block.cluster).arriving.join(share(warp, lanes));
    else if (checks.races)
      clusterBarrier(warp.block.cluster).arriving.join(orderOf(warp).fenced(warp.index, lanes));
  }
  void clusterOpens(Cluster &cluster) override { clusterBarrier(cluster).advance(); }
  void leavesCluster(Warp &warp, Mask lanes) override {
    learn(warp, lanes, clusterBarrier(warp.block.cluster).completed);
  }

  void arrivesAtMbarrier(Warp &warp, Mask lanes, const Place &barrier) override {
    if (checks.races)
      mbarrier(barrier).arriving.join(share(warp, lanes));
  }
  void mbarrierOpens(const Place &barrier) override { mbarrier(barrier).advance(); }
  void leavesMbarrier(Warp &warp, Mask lanes, const Place &barrier) override {
    learn(warp, lanes, mbarrier(barrier).completed);
  }

private:
  static Order &orderOf(Warp &warp) { return warp.block.shadow->order; }
  static Phases &clusterBarrier(Cluster &cluster) {
    return cluster.blocks[0].shadow->clusterBarrier;
  }
  static Phases &mbarrier(const Place &place) {
    return place.block->shadow->mbarriers[place.address];
  }
  static Knowledge share(Warp &warp, Mask lanes) {
    return orderOf(warp).share(warp.index, lanes, lanes == warp.launched);
  }
  static void learn(Warp &warp, Mask lanes, const Knowledge &knowledge) {
    if (!knowledge.empty())
      orderOf(warp).learn(warp.index, lanes, lanes == warp.live, knowledge);
  }

  /// The lanes whose reads of shared memory are plainly sound, of words that two other warps have
  /// read since the block last synchronised. In a tiled kernel, that is most reads.
  static Mask addingNothing(const BlockShadow &shadow, const Event &event, Mask lanes,
                            const u32 *offsets) {
    const Stamp &now = event.stamp;
    auto alike = [&](const Stamp &read) {
      return read.kind == Stamp::Read && read.time == now.time && read.block == now.block;
    };
    Mask result = 0;
    bool known = false;
    u32 last = ~u32{0};
    for (unsigned lane : LanesOf{event.size >= 4 ? lanes : 0}) {
      if (std::exchange(last, offsets[lane]) != offsets[lane]) {
        u32 address = event.place.address + last;
        const Cell *cell =
            shadow.pages[address / ShadowPage::bytes].word(address % ShadowPage::bytes);
        known = cell != nullptr;
        for (u64 left = event.size; known && left != 0; left -= 4, ++cell)
          known = alike(cell->others[0]) && alike(cell->others[1]) &&
                  (cell->others[0].thread ^ cell->others[1].thread) >= warpSize &&
                  cell->write.kind == Stamp::Write && event.order.beforeBarrier(cell->write);
      }
      result |= Mask{known} << lane;
    }
    return result;
  }

  Event eventOf(Warp &warp, const Instr &instr, const Place &place, u64 size, Access access) const {
    const Order &order = orderOf(warp);
    Stamp stamp{order.block(), order.now(), kindOf(access, instr.ordering.scope != Scope::None),
                program.siteOf(instr)};
    return {warp, instr, order, place, size, access, stamp};
  }

  /// A strong access: first what it acquires, then the access itself, then what it releases.
  void synchronise(Event &event) {
    auto &table = event.place.block ? event.place.block->shadow->released : released;
    Order &order = orderOf(event.warp);
    Ordering ordering = event.instr.ordering;
    unsigned thread = event.stamp.thread;
    bool reads = event.access == Access::Read || event.access == Access::Update;
    if (auto found = table.find(event.place.address); found != table.end()) {
      if (reads)
        order.strongRead(thread, ordering, found->second);
      else
        table.erase(found);
    }
    check(event);
    if (event.access != Access::Read && order.releases(thread, ordering))
      order.strongWrite(thread, ordering, table[event.place.address]);
  }

  [[gnu::always_inline]] void check(const Event &event) {
    checkState(event);
    orderedForAll = true;
    if (!checks.races)
      return;
    for (u64 at = event.place.address, end = at + event.size; at < end;) {
      u32 offset = at % ShadowPage::bytes, size = std::min(end - at, ShadowPage::bytes - offset);
      for (Cell &cell : pageOf(event.place, at).cover(offset, size))
        checkCell(event, cell);
      at += size;
    }
  }

  ShadowPage &pageOf(const Place &place, u64 address) {
    u64 number = address / ShadowPage::bytes;
    if (place.block)
      return place.block->shadow->pages[number];
    auto &[recentNumber, recentPage] = recentPages[number % recentPages.size()];
    if (!recentPage || recentNumber != number) {
      recentNumber = number;
      recentPage = &pages[number];
    }
    return *recentPage;
  }

  /// Checks and updates whether the bytes have been written.
  [[gnu::always_inline]] void checkState(const Event &event) {
    const Place &place = event.place;
    u8 *states = place.block ? place.block->shadow->states.data() + place.address
                 : place.region->written
                     ? place.region->written + (place.address - place.region->base)
                     : nullptr;
    if (!states || (states[0] == BlockShadow::Written && event.access == Access::Read &&
                    states[event.size - 1] == BlockShadow::Written))
      return;
    u64 last = event.instr.ordering.inSwapLoop ? 0 : event.size - 1;
    if (states[0] == BlockShadow::Padding || states[last] == BlockShadow::Padding)
      event.warp.fault(event.instr, event.stamp.thread % warpSize, Status::IllegalAddress,
                       "out-of-bounds access", describeAccess(event));
    // One written byte is enough, since a struct is copied together with its padding.
    bool reads = event.access == Access::Read || event.access == Access::Update;
    if (reads && checks.uninitialised && !std::memchr(states, BlockShadow::Written, event.size))
      reportUninitialised(event);
    if (event.access != Access::Read && event.access != Access::Send)
      std::memset(states, BlockShadow::Written, event.size);
  }

  [[gnu::always_inline]] void checkCell(const Event &event, Cell &cell) {
    const Order &order = event.order;
    const Stamp &stamp = event.stamp;
    if (!order.beforeBarrier(cell.write) || cell.write.kind == Stamp::InFlight) {
      orderedForAll = false;
      checkAgainstWrite(event, cell.write);
    }
    for (const Stamp &other : cell.others)
      if (!(other.kind <= Stamp::StrongRead && isRead(stamp.kind)) && conflicts(event, other))
        reportRace(event, other);

    if (stamp.kind == Stamp::Write || stamp.kind == Stamp::InFlight) {
      cell = {stamp};
      return;
    }
    // The first place is for the latest access. The one that it displaces is kept if it is
    // unordered with this one, and the second place holds nothing as telling.
    auto &[latest, second] = cell.others;
    if (latest.kind != Stamp::None && worth(event, latest) > worth(event, second))
      second = latest;
    latest = stamp;
  }

  /// How likely `other` is to show a race that the event itself would not.
  static int worth(const Event &event, const Stamp &other) {
    const Stamp &stamp = event.stamp;
    if (other.kind == Stamp::None)
      return 0;
    int differs = other.kind != stamp.kind ? 4 : 0;
    if (other.block != stamp.block)
      return differs + 3;
    if (other.thread == stamp.thread || event.order.beforeBarrier(other))
      return differs / 4;
    return differs + (other.thread / warpSize != stamp.thread / warpSize ? 2 : 1);
  }

  void checkAgainstWrite(const Event &event, const Stamp &write) {
    // Threads that store one value in one place agree, whichever comes last.
    if (event.access == Access::Land ||
        (event.access == Access::Rewrite && write.kind == Stamp::Write))
      return;
    // So do copies of one instruction, as when threads hold replicas of a tile.
    if (event.access == Access::Send && write.kind == Stamp::InFlight &&
        write.site == event.stamp.site && write.time == event.stamp.time &&
        write.block == event.stamp.block)
      return;
    if (write.kind == Stamp::InFlight || !event.order.precedes(write, event.stamp.thread))
      reportRace(event, write);
  }

  bool conflicts(const Event &event, const Stamp &other) const {
    if (other.kind == Stamp::None || event.access == Access::Land)
      return false;
    if (isStrong(other.kind) && isStrong(event.stamp.kind) && mayOverlap(event, other))
      return false;
    return !event.order.precedes(other, event.stamp.thread);
  }

  /// Whether two strong accesses need no order. Volatile flags in global memory are an idiom;
  /// other unordered volatile accesses are mistakes that merely hide from the compiler.
  bool mayOverlap(const Event &event, const Stamp &other) const {
    Ordering ours = event.instr.ordering, theirs = orderingOf(other);
    bool bothWrite = !isRead(event.stamp.kind) && !isRead(other.kind);
    bool suspect = event.place.block ? ours.isVolatile || theirs.isVolatile
                                     : ours.isVolatile && theirs.isVolatile && bothWrite;
    if (suspect)
      return bothWrite && event.access == Access::Rewrite;
    return event.order.includes(std::min(ours.scope, theirs.scope), other.block);
  }

  Ordering orderingOf(const Stamp &stamp) const { return program.code[stamp.site].ordering; }

  std::string describeKind(const Stamp &stamp) const {
    constexpr const char *kinds[] = {"",      "read",         "atomic read",
                                     "write", "atomic write", "unfinished asynchronous write"};
    constexpr const char *scopes[] = {"", "block-scope ", "cluster-scope ", ""};
    if (orderingOf(stamp).isVolatile)
      return isRead(stamp.kind) ? "volatile read" : "volatile write";
    return text(scopes[size_t(orderingOf(stamp).scope)], kinds[stamp.kind]);
  }

  std::string describeAccess(const Event &event) const {
    const Place &place = event.place;
    std::string what = text(describeKind(event.stamp), " of ", event.size,
                            event.size == 1 ? " byte at offset " : " bytes at offset ");
    if (place.region)
      return text(what, place.address - place.region->base, " of ", place.region->describe());
    if (u32 start = launch.kernel->dynamicSharedStart; place.address >= start)
      return text(what, place.address - start, " of dynamic shared memory");
    const SharedVariable *nearest = &launch.kernel->sharedVariables.front();
    for (const SharedVariable &variable : launch.kernel->sharedVariables)
      if (variable.offset <= place.address)
        nearest = &variable;
    return text(what, i64(place.address - nearest->offset), " of the ", nearest->size,
                "-byte shared variable '", plainName(nearest->name), "'");
  }

  std::string describeEvent(const Event &event) const {
    return text("\n  ", describeAccess(event), "\n    by ",
                event.warp.describe(event.instr, event.warp.frame, event.stamp.thread % warpSize));
  }

  std::string describeSighting(u64 block, Sighting seen) const {
    return text("\n    by ", describeThread(launch, block, seen.thread), "\n    at ",
                describeSite(program, seen.site));
  }

  /// Reports once for each pair of source lines.
  template <class Details>
  void report(std::string_view kind, u32 siteA, u32 siteB, Details details) {
    if (!reported.emplace(kind.data(), siteA, siteB).second)
      return;
    auto line = [&](u32 site) {
      std::string where = describeSite(program, site);
      return where.substr(0, where.rfind(" (PTX"));
    };
    std::string heading = text(kind, " in kernel '", launch.kernel->name, "'");
    std::string a = line(siteA), b = line(siteB);
    machine.reporter.error(heading + std::min(a, b) + std::max(a, b), heading + details());
  }

  [[gnu::noinline]] void reportRace(const Event &event, const Stamp &other) {
    report(event.place.block ? "data race on shared memory" : "data race on global memory",
           event.stamp.site, other.site, [&] {
             return text(describeEvent(event), "\n  is not ordered after the ", describeKind(other),
                         describeSighting(other.block, {other.site, other.thread}));
           });
  }

  [[gnu::noinline]] void reportUninitialised(const Event &event) {
    report("read of uninitialised memory", event.stamp.site, event.stamp.site,
           [&] { return describeEvent(event); });
  }

  void reportDivergence(Block &block, Sighting first, std::string_view how, Sighting other) {
    if (checks.barriers)
      report("divergent barrier", first.site, other.site, [&] {
        return text("\n  a barrier for the whole block is reached",
                    describeSighting(block.serial, first), "\n  but ", how,
                    describeSighting(block.serial, other));
      });
  }

  const Launch &launch;
  const Program &program;
  Machine &machine;
  const Checks checks;
  bool orderedForAll = false; ///< The last access's writers came before the last barrier.
  std::unordered_map<u64, ShadowPage> pages;
  std::array<std::pair<u64, ShadowPage *>, 256> recentPages{};
  std::unordered_map<u64, Released> released;
  std::set<std::tuple<const void *, u32, u32>> reported;
};

} // namespace

std::unique_ptr<Checker> Checker::make(const Launch &launch, Machine &machine) {
  if (!machine.options.checks.enabled)
    return nullptr;
  return std::make_unique<LaunchChecker>(launch, machine);
}

} // namespace rutile::sim
